"""The model cache: from a model's name to a folder that CTranslate2 loads."""

import hashlib
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock
from safetensors import SafetensorError

from stenopool.errors import StenopoolError

SIZES = (
    *("tiny", "base", "small", "medium", "large-v2", "large-v3", "large-v3-turbo"),
    *("tiny.en", "base.en", "small.en", "medium.en"),
)
_ALIASES = {"turbo": "large-v3-turbo", "large": "large-v3"}
_SMALL_FILES = ["*.json", "merges.txt", "vocabulary.txt"]
_WEIGHT_FILES = ["model.bin", "model.safetensors", "model-*-of-*.safetensors"]

# Told the share of a conversion that is done.
Progress = Callable[[float], None]


class ModelCache:
    def __init__(self, root: Path) -> None:
        self._root = root.expanduser()

    def listing(self) -> Iterator[tuple[str, int]]:
        """Each cached model, with its size in bytes."""
        for weights in sorted(self._root.glob("[!.]*/model.bin")):
            yield unquote(weights.parent.name), sum(file.stat().st_size for file in weights.parent.iterdir())

    def has(self, name: str) -> bool:
        """Whether it can be loaded with no download."""
        return bool(_local_folder(name)) or self._entry(name, None).exists()

    def fetch(self, name: str, progress: Progress = lambda share: None) -> Path:
        """Download and convert if need be. A model that is in the cache needs no network and no write."""
        folder = _local_folder(name)
        if folder and (folder / "model.bin").exists():
            return _complete(folder, name)
        entry = self._entry(name, folder)
        if not entry.exists():
            self._root.mkdir(parents=True, exist_ok=True)
            with FileLock(entry.with_name(f".{entry.name}.lock")):
                if not entry.exists():  # Another worker may have done it while this one waited.
                    self._build(name, folder, entry, progress)
        return entry

    def _entry(self, name: str, folder: Path | None) -> Path:
        return self._root / quote(_folder_key(folder) if folder else hub_id(name), safe="")

    def _build(self, name: str, folder: Path | None, entry: Path, progress: Progress) -> None:
        from stenopool_worker.engines.whisper.convert import convert

        draft = entry.with_name(f".{entry.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        source = folder or _download(name)
        try:
            if (source / "model.bin").exists():
                shutil.copytree(_complete(source, name), draft, dirs_exist_ok=True)
            else:
                progress(0)
                convert(source, draft, progress)
                progress(1)
        except StenopoolError as error:
            raise StenopoolError(
                error.code, f"The model {name} cannot be loaded. {error.message}", "model"
            ) from None
        except (ValueError, KeyError, SafetensorError) as error:
            message = f"The model {name} cannot be loaded. A file is damaged or incomplete: {error}"
            raise StenopoolError("invalid_model", message, "model") from error
        draft.rename(entry)


def hub_id(name: str) -> str:
    size = _ALIASES.get(name.lower(), name.lower())
    if size in SIZES:
        return f"openai/whisper-{size}"
    if name.count("/") != 1 or name.startswith((".", "/", "~")):
        message = f"{name} is no folder, no Hugging Face id (owner/name) and none of {', '.join(SIZES)}."
        raise StenopoolError("unknown_model", message, "model")
    return name


def _local_folder(name: str) -> Path | None:
    """A folder that merely shares a size's name, such as `small`, is no model."""
    folder = Path(name).expanduser()
    return folder.resolve() if (folder / "config.json").exists() else None


def _folder_key(folder: Path) -> str:
    """It changes when the model is trained further."""
    files = [file for pattern in _SMALL_FILES + _WEIGHT_FILES for file in sorted(folder.glob(pattern))]
    stamps = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return f"{folder.name}-{hashlib.sha256(ascii(stamps).encode()).hexdigest()[:12]}"


def _complete(folder: Path, name: str) -> Path:
    if not (folder / "tokenizer.json").exists():
        raise StenopoolError(
            "invalid_model", f"{name} has no tokenizer.json. Copy its base model's.", "model"
        )
    return folder


def _download(name: str) -> Path:
    from huggingface_hub import snapshot_download

    repository = hub_id(name)
    try:
        return Path(snapshot_download(repository, allow_patterns=_SMALL_FILES + _WEIGHT_FILES))
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        cause = str(error).strip().partition("\n")[0]
        message = f"{repository} is not in the model cache, and could not be downloaded: {cause}"
        raise StenopoolError("model_unavailable", message, "model") from error
