"""The model cache turns a model's name into a folder that its engine can load, and does so only once."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock
from safetensors import SafetensorError

from stenopool.errors import StenopoolError
from stenopool.models.families import declared_type, hub_id

WEIGHT_FILES = ("model.safetensors", "model-*-of-*.safetensors")

# It is called with the share of a conversion that is done.
ProgressCallback = Callable[[float], None]


@dataclass(frozen=True)
class CheckpointFormat:
    """A model family describes with this which files it downloads and how it converts them."""

    file_patterns: Sequence[str]
    is_converted: Callable[[Path], bool]  # Users may bring a model that needs no conversion.
    convert: Callable[[Path, Path, ProgressCallback], None]  # It reads one folder and fills another.
    revision: str | None = None


class ModelCache:
    def __init__(self, root: Path) -> None:
        self._root = root.expanduser()

    def listing(self) -> Iterator[tuple[str, int]]:
        """Yield the name of each cached model, with its size in bytes."""
        for config in sorted(self._root.glob("[!.]*/config.json")):
            yield unquote(config.parent.name), sum(file.stat().st_size for file in config.parent.iterdir())

    def has(self, name: str) -> bool:
        """Say whether the model can be loaded with no download."""
        return bool(_local_folder(name)) or self._entry(hub_id(name)).exists()

    def model_type(self, name: str) -> str | None:
        """Return the type that the model's configuration declares. It may download that one file."""
        folder = _local_folder(name) or self._entry(hub_id(name))
        return declared_type(folder if folder.exists() else _download(name, ["config.json"]))

    def fetch(self, name: str, checkpoint: CheckpointFormat, on_progress: ProgressCallback) -> Path:
        """Download and convert the model if need be.

        One that is in the cache needs no network and no write.
        """
        folder = _local_folder(name)
        if folder and checkpoint.is_converted(folder):
            return folder
        entry = self._entry(_folder_key(folder, checkpoint) if folder else hub_id(name))
        with self._filling(entry) as is_missing:
            if is_missing:
                source = folder or _download(name, checkpoint.file_patterns, checkpoint.revision)
                _fill(entry, name, source, checkpoint, on_progress)
        return entry

    def convert(self, name: str, source: Path, checkpoint: CheckpointFormat) -> Path:
        """Convert a model that came with a package, unless that has been done."""
        with self._filling(entry := self._entry(name)) as is_missing:
            if is_missing:
                _fill(entry, name, source, checkpoint, lambda share: None)
        return entry

    @contextmanager
    def _filling(self, entry: Path) -> Iterator[bool]:
        """Say whether the entry is missing, and keep other processes waiting while it is made."""
        if entry.exists():
            yield False
            return
        self._root.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_name(f".{entry.name}.lock")):
            yield not entry.exists()  # Another worker may have made it while this one waited.

    def _entry(self, key: str) -> Path:
        return self._root / quote(key, safe="")


def _fill(
    entry: Path, name: str, source: Path, checkpoint: CheckpointFormat, on_progress: ProgressCallback
) -> None:
    """Convert the model into the cache, where it appears whole or not at all."""
    unfinished = entry.with_name(f".{entry.name}.draft")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    try:
        if checkpoint.is_converted(source):
            shutil.copytree(source, unfinished, dirs_exist_ok=True)
        else:
            on_progress(0)
            checkpoint.convert(source, unfinished, on_progress)
            on_progress(1)
    except StenopoolError as error:
        message = f"The model {name} cannot be loaded. {error.message}"
        raise StenopoolError(error.code, message, "model") from None
    except (ValueError, KeyError, SafetensorError) as error:
        message = f"The model {name} cannot be loaded. A file is damaged or incomplete: {error}"
        raise StenopoolError("invalid_model", message, "model") from error
    unfinished.rename(entry)


def _local_folder(name: str) -> Path | None:
    """Return the folder of that name if it holds a model. One that is merely called `small` does not."""
    folder = Path(name).expanduser()
    return folder.resolve() if (folder / "config.json").exists() else None


def _folder_key(folder: Path, checkpoint: CheckpointFormat) -> str:
    """Return a name for the folder's entry that changes when the model is trained further."""
    files = [file for pattern in checkpoint.file_patterns for file in sorted(folder.glob(pattern))]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{folder.name}-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:12]}"


def _download(name: str, patterns: Sequence[str], revision: str | None = None) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    repository = hub_id(name)
    try:
        try:
            return Path(snapshot_download(repository, allow_patterns=list(patterns), revision=revision))
        except LocalEntryNotFoundError:
            return _download_each_file(repository, patterns, revision)
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0]
        message = f"{repository} is not in the model cache, and could not be downloaded: {cause}"
        raise StenopoolError("model_unavailable", message, "model") from error


def _download_each_file(repository: str, patterns: Sequence[str], revision: str | None) -> Path:
    """Download from a mirror that serves a branch, but cannot list the commit that it names for it."""
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

    for file in list_repo_files(repository, revision=revision):
        if any(fnmatch(file, pattern) for pattern in patterns):
            hf_hub_download(repository, file, revision=revision)
    return Path(snapshot_download(repository, revision=revision, local_files_only=True))
