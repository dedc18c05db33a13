"""This module downloads a model's files from Hugging Face, and adds nothing to Hugging Face's own cache."""

from contextlib import suppress
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download, model_info, snapshot_download
from rich.filesize import decimal
from tqdm import tqdm

from stenopool.errors import StenopoolError
from stenopool.models.revisions import PINNED_REVISIONS
from stenopool_worker.engines.progress import show_progress

_FEW_BYTES = 1_000_000


def download(repo: str, patterns: list[str], folder: Path) -> Path:
    """Download the matching files, and return their folder. Offline, use the user's own copy if any."""
    revision = PINNED_REVISIONS.get(repo)
    try:
        _download_files(repo, revision, patterns, folder)
    except Exception as error:  # The hub's client raises its own errors, its HTTP library's and the system's.
        with suppress(OSError, ValueError):
            copy = snapshot_download(repo, revision=revision, allow_patterns=patterns, local_files_only=True)
            return Path(copy)
        cause = str(error).strip().partition("\n")[0]
        message = f"{repo} could not be downloaded into the model cache: {cause}"
        raise StenopoolError("model_unavailable", message, "model") from error
    return folder


def _download_files(repo: str, revision: str | None, patterns: list[str], folder: Path) -> None:
    # `snapshot_download` would list the commit's tree, which some mirrors cannot do.
    listed = model_info(repo, revision=revision, timeout=constants.HF_HUB_DOWNLOAD_TIMEOUT).siblings
    names = [file.rfilename for file in listed or [] if any(fnmatch(file.rfilename, p) for p in patterns)]
    fetch: Any = partial(hf_hub_download, repo, revision=revision, local_dir=folder)
    total = sum(plan.file_size for name in names if (plan := fetch(name, dry_run=True)).will_download)
    received = 0.0

    class ByteCounter(tqdm):  # type: ignore[type-arg]
        """The hub's client reports bytes only to progress bars, so it is given one that draws nothing."""

        def __init__(self, **options: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            nonlocal received
            received += n or 0
            show(min(received / max(total, 1), 1))

        def update_transfer(self, value: object) -> None:
            """Without these two methods, a download from Xet storage would count each byte twice."""

        def set_transfer_postfix_str(self, text: str, refresh: bool) -> None: ...

    with show_progress(f"Downloading {repo}, {decimal(total)}", quiet=total < _FEW_BYTES) as show:
        for name in names:
            fetch(name, tqdm_class=ByteCounter)
