"""This module carries out `stenopool doctor`, which tries what the settings rely on and names remedies."""

import secrets
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from rich.console import Console
from rich.text import Text

from stenopool.errors import StenopoolError, printable
from stenopool.job import ROLES
from stenopool.ledger import Ledger
from stenopool.network.s3_urls import as_folder
from stenopool.pipeline.broker import check_redis
from stenopool.settings import Settings
from stenopool.storage import open_storage
from stenopool.storage.keys import WORK
from stenopool_cli.benchmark.sample import SAMPLE, is_sample_text, transcribe_sample
from stenopool_cli.benchmark.workload import prepare_workload
from stenopool_cli.processes.child import call_in_child
from stenopool_migrations import check_schema, unbuilt_indexes
from stenopool_worker.audio.samples import from_pcm
from stenopool_worker.engines.cache import ModelCache
from stenopool_worker.engines.cuda.driver import Card, list_cards
from stenopool_worker.engines.cuda.runtimes import compiles_at_first_use
from stenopool_worker.engines.device import usable_cores
from stenopool_worker.redaction.entity_model import load_entity_tagger
from stenopool_worker.speakers.models import load_diarizer

_COLOURS = {"ok": "green", "note": "yellow", "FAILED": "red"}
_S3_REMEDY = "Check that the bucket exists, and AWS_ENDPOINT_URL and the credentials, which must allow {}."
_SCHEMA_REMEDY = "Run `stenopool migrate` with the newest release in use."
_REDIS_REMEDY = "Check STENOPOOL_REDIS_URL, and that Redis is up. TLS may need STENOPOOL_REDIS_CA_FILE."
_CUDA_REMEDY = "Install NVIDIA's driver, and give a container its GPU. Or set STENOPOOL_DEVICE=cpu."
_MODEL_REMEDY = "Check STENOPOOL_MODELS, or remove the model with `stenopool models rm` and pull it again."
_SPEAKERS_REMEDY = "Check STENOPOOL_SEGMENTATION_MODEL and _EMBEDDING_MODEL."


class Finding(NamedTuple):
    verdict: Literal["ok", "note", "FAILED"]
    message: str


class Check(NamedTuple):
    name: str
    run: Callable[[], Finding]
    remedy: str


def run_checks(settings: Settings) -> bool:
    """Print the result of each check, and return True if none failed."""
    out, failed = Console(highlight=False, soft_wrap=True), set[str]()
    for name, run, remedy in _checks(settings, failed):
        try:
            verdict, message = run()
        except Exception as error:  # Each library raises errors of its own, and any of them is a finding.
            verdict, message = "FAILED", printable(str(error).strip().partition("\n")[0])
        out.print(Text.assemble((f"{verdict:<7}", _COLOURS[verdict]), f"{name:<10}{message}"))
        if verdict == "FAILED":
            failed.add(name)
            out.print(Text(f"{'':<17}{remedy}"))
    return not failed


def _checks(settings: Settings, failed: set[str]) -> Iterator[Check]:
    """Yield the checks in order, and leave out any that could only repeat an earlier failure."""
    where = "STENOPOOL_DATABASE_URL, and that Postgres is up" if settings.database_url else "STENOPOOL_HOME"
    yield Check("Database", partial(_database, settings), f"Check {where}.")
    if not failed:
        yield Check("Schema", partial(_schema, settings), _SCHEMA_REMEDY)
    if not failed and settings.redis_url:
        yield Check("Workers", partial(_workers, settings), "Check the database.")
    yield Check("Redis", partial(_redis, settings), _REDIS_REMEDY)
    rights = _S3_REMEDY.format("listing, reading, writing and deleting, and multipart uploads")
    remedy = rights if settings.storage_url else "Check STENOPOOL_HOME."
    yield Check("Storage", partial(_storage, settings), remedy)
    for name, folders in [("Sources", settings.source_buckets), ("Outputs", settings.output_buckets)]:
        for folder in folders:
            yield Check(name, partial(_bucket, folder), _S3_REMEDY.format("listing it"))
    yield Check("GPU", partial(_gpu, settings), _CUDA_REMEDY)
    if "GPU" not in failed:
        yield from _model_checks(settings)
    yield Check("Speakers", partial(_speakers, settings), _SPEAKERS_REMEDY)
    yield Check("Names", partial(_names, settings), "Check STENOPOOL_ENTITY_MODEL.")


def _model_checks(settings: Settings) -> Iterator[Check]:
    cards = _cards(settings)
    for name in settings.offered_models:
        if cards and ModelCache(settings.model_cache).has(name):
            remedy = "CUDA_VISIBLE_DEVICES leaves a card out, and STENOPOOL_DEVICE=cpu leaves out all."
            yield from (Check("Model", partial(_model_on_card, settings, name, c), remedy) for c in cards)
        else:
            yield Check("Model", partial(_model, settings, name), _MODEL_REMEDY)


def _database(settings: Settings) -> Finding:
    database = Ledger(settings).database
    with database.writing():
        return Finding("ok", f"SQLite, in {settings.home}." if database.is_sqlite else "Postgres answers.")


def _schema(settings: Settings) -> Finding:
    try:
        check_schema(Ledger(settings).database)
    except StenopoolError as error:
        if settings.redis_url or error.code != "schema_outdated":
            raise
        return Finding("note", "It is missing or old. `stenopool serve` migrates it.")
    if unbuilt := ", ".join(unbuilt_indexes(Ledger(settings).database)):
        return Finding("note", f"Some reads are slow until `stenopool migrate` has built {unbuilt}.")
    return Finding("ok", "It is up to date.")


def _workers(settings: Settings) -> Finding:
    alive = Ledger(settings).workers.alive()
    roles, models = {role for worker in alive for role in worker.roles}, {worker.model for worker in alive}
    lacking = [f"--role {role}" for role in ROLES if role != "transcribe" and role not in roles]
    lacking += [f"--model {name}" for name in settings.offered_models if name not in models]
    if lacking:
        return Finding("note", f"Jobs will wait for `stenopool worker` with {', '.join(lacking)}.")
    return Finding("ok", f"{len(alive)} alive, with every role and model.")


def _redis(settings: Settings) -> Finding:
    if not settings.redis_url:
        return Finding("ok", "None is set, so `stenopool serve` does the work itself.")
    check_redis(settings)
    return Finding("ok", "It answers.")


def _storage(settings: Settings) -> Finding:
    storage, folder = open_storage(settings), f"{WORK}doctor-{secrets.token_hex(4)}/"
    with storage.writer(f"{folder}probe") as write:
        write(b"probe")
    read = storage.read(f"{folder}probe", 1, 3)
    storage.delete_folder(folder)
    if read != b"rob":
        return Finding("FAILED", "It ignores the range of a read.")
    if storage.keeps_deleted_objects():
        cause = "The bucket has versions that these credentials may not delete, so deleted audio stays in it."
        return Finding("note", f"{cause} Allow s3:ListBucketVersions and s3:DeleteObjectVersion.")
    if settings.redis_url and not settings.storage_url:
        return Finding("note", "It is a folder. Set STENOPOOL_STORAGE_URL unless every process shares it.")
    return Finding("ok", f"{settings.storage_url or 'Its folder'} can be written, read and cleaned up.")


def _bucket(folder: str) -> Finding:
    from stenopool.storage.user_buckets import list_page

    list_page(as_folder(folder), "", 1)
    return Finding("ok", f"{as_folder(folder)} can be listed.")


def _cards(settings: Settings) -> list[Card]:
    return [] if settings.device == "cpu" else list_cards()


def _gpu(settings: Settings) -> Finding:
    if cards := _cards(settings):
        names = "; ".join(f"{card.number}: {card.name}, {card.memory_bytes / 1e9:.0f} GB" for card in cards)
        delay = " Its first start compiles the kernels, which takes a while."
        return Finding("ok", f"{names}.{delay if compiles_at_first_use(cards[0]) else ''}")
    if settings.device == "cuda":
        return Finding("FAILED", "STENOPOOL_DEVICE is cuda, but CUDA finds no GPU.")
    cores = f"Models run on {usable_cores()} CPU cores."
    return Finding("ok", cores) if settings.device == "cpu" else Finding("note", f"None is found. {cores}")


def _model(settings: Settings, name: str) -> Finding:
    if not ModelCache(settings.model_cache).has(name):
        return Finding("note", f"{name} is not in this machine's cache. `stenopool models pull` fetches it.")
    return _heard(name, "the CPU", transcribe_sample(settings, name))


def _model_on_card(settings: Settings, name: str, card: Card) -> Finding:
    only_there = settings.model_copy(update={"device": "cuda"})
    text = call_in_child(partial(transcribe_sample, only_there, name), card.number)
    return _heard(name, f"GPU {card.number}", text)


def _are_here(settings: Settings, *models: str) -> bool:
    cache = ModelCache(settings.model_cache)
    return all(Path(name).expanduser().exists() or cache.has(name) for name in models)


def _speakers(settings: Settings) -> Finding:
    if not _are_here(settings, settings.segmentation_model, settings.embedding_model):
        return Finding("note", "Their models are not here. `stenopool models pull speakers` fetches them.")
    window = prepare_workload([SAMPLE], settings.model_cache).windows[0]
    if any(u.embedding for u in load_diarizer(settings)(from_pcm(window.pcm), window.speech)):
        return Finding("ok", "Their models find the sample's voice.")
    return Finding("FAILED", "Their models find no voice in the sample.")


def _names(settings: Settings) -> Finding:
    if not _are_here(settings, settings.entity_model):
        return Finding("note", "Their model is not here. `stenopool models pull entities` fetches it.")
    text = " Yesterday Maria Garcia signed the report.\n"
    if load_entity_tagger(settings).people(text, [(0, len(text))], lambda: None):
        return Finding("ok", "Their model finds the name in a sentence.")
    return Finding("FAILED", "Their model finds no name in a sentence that has one.")


def _heard(name: str, place: str, text: str) -> Finding:
    if is_sample_text(text):
        return Finding("ok", f"{name} transcribes the sample on {place}.")
    # A fine-tune for another language may rightly fail on English.
    return Finding("note" if text else "FAILED", f'{name} runs on {place}, but hears "{text[:80]}".')
