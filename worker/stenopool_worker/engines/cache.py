"""The model cache turns a model's name into a folder that its engine can load, and does so only once.

Each model has one folder, its entry. Processes that share a cache take turns through a lock file for each.
"""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock
from safetensors import SafetensorError

from stenopool.errors import StenopoolError
from stenopool.models.families import declared_type, hub_id, members_of
from stenopool_worker.engines.progress import ProgressCallback, announce, show_progress

WEIGHT_FILES = ("model.safetensors", "model-*-of-*.safetensors")
_FORMAT_FILE = "format.txt"

_failed_renewals: set[Path] = set()  # A process tries only once to convert a stale entry again.


@dataclass(frozen=True)
class CheckpointFormat:
    """A checkpoint format says which of a model's files are downloaded, and how they are converted."""

    file_patterns: Sequence[str]
    is_converted: Callable[[Path], bool]  # Users may bring a model that needs no conversion.
    convert: Callable[[Path, Path, ProgressCallback], None]  # The folders are source and target.
    number: int = 1  # Raise this when the engine cannot use older entries. They are then converted again.
    guess_number: Callable[[Path], int] = lambda entry: 1  # Used for an entry that records no number.
    is_instant: bool = False  # The conversion is too quick to show its progress.

    def is_current(self, entry: Path) -> bool:
        if (record := entry / _FORMAT_FILE).exists():
            return int(record.read_text() or 0) >= self.number
        return entry.exists() and self.guess_number(entry) >= self.number


class ModelCache:
    def __init__(self, root: Path) -> None:
        self._root = root.expanduser()

    def listing(self, *, unfinished: bool = False) -> Iterator[tuple[str, int]]:
        """Yield the name and the bytes of each entry or, with `unfinished`, of each work folder."""
        for folder in sorted(self._root.glob(".*.draft/" if unfinished else "[!.]*/")):
            size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
            yield unquote(folder.stem[1:] if unfinished else folder.name), size

    def has(self, name: str) -> bool:
        """Say whether the model can be loaded with no download."""
        return all(_local_folder(own) or self._entry(hub_id(own)).exists() for own in members_of(name))

    def model_type(self, name: str) -> str | None:
        """Return the type that the model's config.json declares, and download that one file if need be."""
        if (folder := _local_folder(name) or self._entry(hub_id(name))).exists():
            return declared_type(folder)
        with _work_folder(folder) as work:
            return declared_type(_download(name, ["config.json"], work))

    def fetch(
        self, name: str, checkpoint: CheckpointFormat, on_progress: ProgressCallback = lambda share: None
    ) -> Path:
        """Return the model's folder. A model whose entry is current needs no network and no write."""
        folder = _local_folder(name)
        if folder and checkpoint.is_converted(folder):
            return folder
        entry = self._entry(_folder_key(folder, checkpoint) if folder else hub_id(name))
        return _make_current(entry, name, folder, checkpoint, on_progress)

    def convert(self, name: str, source: Path, checkpoint: CheckpointFormat) -> Path:
        """Convert a model that came with a package, unless that has been done."""
        return _make_current(self._entry(name), name, source, checkpoint, lambda share: None)

    def remove(self, name: str) -> None:
        """Delete an entry that `listing` names, and its work folder. No process sees it half deleted."""
        with _work_folder(entry := self._entry(name)) as work:
            if entry.exists():
                entry.rename(work / "removed")

    def _entry(self, key: str) -> Path:
        return self._root / quote(key, safe="")


@contextmanager
def _work_folder(entry: Path) -> Iterator[Path]:
    """Lock the entry, and yield an empty folder beside it that is deleted afterwards."""
    work = entry.with_name(f".{entry.name}.draft")
    entry.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(entry.with_name(f".{entry.name}.lock")):
        shutil.rmtree(work, ignore_errors=True)  # A process that was killed may have left it.
        work.mkdir()
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _make_current(
    entry: Path, name: str, source: Path | None, checkpoint: CheckpointFormat, on_progress: ProgressCallback
) -> Path:
    """Make a missing or stale entry. The new entry appears whole, and a stale one stays until then."""
    if checkpoint.is_current(entry) or (entry in _failed_renewals and entry.exists()):
        return entry
    try:
        with _work_folder(entry) as work:
            if not checkpoint.is_current(entry):  # Another process may have made it while this one waited.
                source = source or _download(name, checkpoint.file_patterns, work / "download")
                _convert(name, source, work / "new", checkpoint, on_progress)
                shutil.rmtree(work / "download", ignore_errors=True)
                if entry.exists():  # No file is overwritten, since a running process may have it mapped.
                    entry.rename(work / "stale")
                (work / "new").rename(entry)
    except (StenopoolError, OSError) as error:
        if not entry.exists():
            raise
        _failed_renewals.add(entry)
        announce(f"The older conversion of {name} stays in use. {error}")
    return entry


def _convert(
    name: str, source: Path, target: Path, checkpoint: CheckpointFormat, on_progress: ProgressCallback
) -> None:
    def advance(share: float) -> None:
        show(share)
        on_progress(share)

    target.mkdir()
    try:
        if checkpoint.is_converted(source):
            shutil.copytree(source, target, ignore=shutil.ignore_patterns(".cache"), dirs_exist_ok=True)
        else:
            with show_progress(f"Converting {name}, once", quiet=checkpoint.is_instant) as show:
                checkpoint.convert(source, target, advance)
                advance(1)
    except StenopoolError as error:
        message = f"The model {name} cannot be loaded. {error.message}"
        raise StenopoolError(error.code, message, "model") from None
    except (ValueError, KeyError, SafetensorError) as error:
        message = f"The model {name} cannot be loaded. A file is damaged or incomplete: {error}"
        raise StenopoolError("invalid_model", message, "model") from error
    (target / _FORMAT_FILE).write_text(str(checkpoint.number))


def _download(name: str, patterns: Sequence[str], folder: Path) -> Path:
    from stenopool_worker.engines.download import download  # The hub's client is slow to import.

    return download(hub_id(name), list(patterns), folder)


def _local_folder(name: str) -> Path | None:
    """Return the folder of that name, unless it holds no model and is merely called, say, `small`."""
    folder = Path(name).expanduser()
    return folder.resolve() if (folder / "config.json").exists() else None


def _folder_key(folder: Path, checkpoint: CheckpointFormat) -> str:
    """Return a name for the folder's entry that changes when the model is trained further."""
    files = [file for pattern in checkpoint.file_patterns for file in sorted(folder.glob(pattern))]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{folder.name}-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:12]}"
