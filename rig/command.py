"""This module runs the command inside the test's process, which spares the start of another."""

from typer.testing import CliRunner

from stenopool.errors import StenopoolError
from stenopool_cli.main import app


class Command:
    """Every model's name loads the given engine, and is noted in `loaded`."""

    def __init__(self, engine, monkeypatch, folder):
        self.loaded = []
        monkeypatch.chdir(folder)
        monkeypatch.setenv("STENOPOOL_HOME", str(folder / "home"))
        monkeypatch.setenv("STENOPOOL_MODELS", "base")
        for module in ("transcribe", "evaluate"):  # They would take over the log of the whole test run.
            monkeypatch.setattr(f"stenopool_cli.commands.{module}.log_only_warnings", lambda: None)
        monkeypatch.setattr(
            "stenopool_cli.transcribe.local.load_engine_with_progress",
            lambda settings, name, warm: self.loaded.append(name) or engine,
        )

    def __call__(self, *arguments, status=0):
        self.loaded.clear()
        done = CliRunner().invoke(app, list(map(str, arguments)))
        if isinstance(done.exception, StenopoolError):
            done.stderr_bytes += done.exception.message.encode()
        elif done.exception and not isinstance(done.exception, SystemExit):
            raise done.exception
        assert done.exit_code == status, done.stderr
        return done
