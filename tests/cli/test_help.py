import re

import typer.main

from rig.processes import stenopool
from stenopool_cli.main import app

ROOT = typer.main.get_command(app)


def paths_below(command):
    yield []
    for name, child in getattr(command, "commands", {}).items():
        yield from ([name, *path] for path in paths_below(child))


def test_every_command_takes_h(command):
    paths = list(paths_below(ROOT))
    assert ["edit", "revert"] in paths
    assert [path for path in paths if "Usage:" not in command(*path, "-h").stdout] == []


def test_the_help_of_transcribe_is_short_and_says_where_the_rest_is(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = stenopool("transcribe", "--help").stdout
    assert len(shown.splitlines()) <= 60
    assert {"--model", "--language", "--format", "--help-all"} <= set(re.findall("--[a-z-]+", shown))


def test_help_all_lists_every_flag_of_transcribe(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    flags = {flag for option in ROOT.commands["transcribe"].params for flag in option.opts if "--" in flag}
    assert "--beam-size" in flags
    assert flags <= set(re.findall("--[a-z-]+", stenopool("transcribe", "--help-all").stdout))
