import pytest

from rig.command import Command


@pytest.fixture
def command(engine, monkeypatch, tmp_path):
    return Command(engine, monkeypatch, tmp_path)
