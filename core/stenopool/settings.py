"""This module reads the settings from environment variables that start with STENOPOOL_."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from pydantic import BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from stenopool.errors import StenopoolError

AUTO = "auto"  # This model name lets the job's language choose among the models on offer.
AUTO_MODELS = ("parakeet", "small")


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _split_pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [[side.strip() for side in part.split("=", 1)] for part in _split(value)]
    if not all(len(pair) == 2 and all(pair) and pair[1] != AUTO for pair in pairs):
        raise ValueError("give a language and its model, such as ja=large-v3,de=parakeet")
    return dict(pairs)


_CommaSeparated = Annotated[list[str], NoDecode, BeforeValidator(_split)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STENOPOOL_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    home: Path = Field(
        default_factory=lambda: platformdirs.user_data_path("stenopool"),
        description="Folder for the SQLite ledger and local storage. Unset: the platform's data folder.",
    )
    model_cache: Path = Field(
        default_factory=lambda: platformdirs.user_cache_path("stenopool") / "models",
        description="Folder for converted models. Unset: the platform's cache folder.",
    )
    database_url: str | None = Field(
        None,
        pattern=r"^(postgres(ql)?(\+psycopg)?|sqlite)://",
        description="`postgresql://…`. Unset: SQLite.",
    )
    redis_url: str | None = Field(
        None,
        pattern="^(rediss?|sentinel)://",
        description="`redis://…`, `rediss://…` or `sentinel://…`. Unset: `serve` does the work itself.",
    )
    redis_ca_file: Path | None = Field(
        None, description="A PEM file with a certificate authority to trust for Redis, besides the system's."
    )
    storage_url: str | None = Field(
        None, pattern="^s3://[^/]+", description="`s3://bucket/prefix` for uploads and working audio."
    )
    models: _CommaSeparated = Field(
        [AUTO],
        min_length=1,
        description="Comma-separated models on offer; the first is the default, and may be `auto`. "
        "Alone, `auto` offers parakeet and small.",
    )
    model_by_language: Annotated[dict[str, str], NoDecode, BeforeValidator(_split_pairs)] = Field(
        {}, description="The model that `auto` uses for each listed language, as in `ja=large-v3,en=small`."
    )
    language_detection_model: str = Field(
        "base", description="The Whisper model that detects the language for Parakeet and Granite."
    )
    segmentation_model: str = Field(
        "onnx-community/pyannote-segmentation-3.0",
        description="The speaker segmentation model: a Hugging Face id, a folder or an ONNX file.",
    )
    embedding_model: str = Field(
        "csukuangfj/speaker-embedding-models",
        description="The speaker embedding model: a Hugging Face id, a folder or an ONNX file.",
    )
    entity_model: str = Field(
        "dslim/bert-base-NER",
        description="The BERT model that finds names to redact: a Hugging Face id, a folder or an ONNX file.",
    )
    entity_languages: _CommaSeparated = Field(
        ["en"], description="Comma-separated codes of the languages in which the entity model finds names."
    )
    llm_url: str | None = Field(
        None,
        pattern="^https?://[^/]",
        description="An OpenAI-compatible chat server for insights, such as `http://llm:8080/v1`.",
    )
    llm_model: str | None = Field(None, description="The model to ask that server for, if it has several.")
    llm_api_key: SecretStr | None = Field(None, description="The key for that server, if it needs one.")
    llm_context_tokens: int = Field(
        8192, ge=512, description="The language model's context. A longer transcript is read in parts."
    )
    llm_timeout_seconds: float = Field(300, gt=0, description="How long one of its replies may take.")
    source_buckets: _CommaSeparated = Field(
        [], description="Comma-separated buckets, or `bucket/folder` prefixes, that jobs may read."
    )
    output_buckets: _CommaSeparated = Field(
        [], description="Comma-separated buckets or prefixes that transcripts may be exported to."
    )
    allow_hosts: _CommaSeparated = Field(
        [],
        description="Comma-separated private hosts or networks that source and webhook URLs may reach.",
    )
    api_key: SecretStr | None = Field(
        None, description="The server's first admin key, and the key that the client sends."
    )
    oidc_issuer: str | None = Field(
        None, pattern="^https?://[^/]", description="The OpenID Connect provider for single sign-on."
    )
    oidc_client_id: str | None = Field(None, description="The dashboard's client at that provider.")
    oidc_client_secret: SecretStr | None = Field(None, description="That client's secret, if it has one.")
    oidc_grants: _CommaSeparated = Field(
        [], description="Who gets what, as in `sales=sales:member,auditors=sales:reader,it=admin`."
    )
    oidc_claims: _CommaSeparated = Field(
        ["groups", "roles"],
        description="The claims whose values the grants name. A dot leads into an object.",
    )
    oidc_scopes: str = Field("openid profile email", description="The scopes that a sign-in asks for.")
    oidc_audience: str | None = Field(
        None, description="The audience that access tokens must have. Unset: the client's id."
    )
    login_hours: float = Field(10, gt=0, description="How long someone stays signed in to the dashboard.")
    public_url: str | None = Field(
        None, pattern="^https?://[^/]", description="The dashboard's address, if a proxy stands before it."
    )
    trusted_proxies: _CommaSeparated = Field(
        ["127.0.0.1", "::1"], description="The addresses or networks whose `X-Forwarded-For` is believed."
    )
    refusals_per_minute: int = Field(
        60, ge=1, description="An address gets 429 after this many requests with a wrong key or none."
    )
    audit_retention_days: float = Field(400, gt=0, description="How long the audit trail keeps an entry.")
    server: str | None = Field(None, description="The address that `--server` and the client default to.")
    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="`auto` uses the GPUs, or the CPU if they do not work. `cuda` never falls back."
    )
    batch_size: int | None = Field(
        None,
        ge=1,
        description="Windows in an inference batch. Unset: 8 on a CPU (4 for Parakeet), and on a GPU as many "
        "as fit, up to 32. A GPU takes at most 64.",
    )
    lease_seconds: float = Field(30, ge=1, description="How long a worker keeps its steps with no heartbeat.")
    stall_seconds: float = Field(900, ge=1, description="A worker exits if a step is stalled for this long.")
    grace_seconds: float = Field(
        20, ge=0, description="After SIGTERM, how long a step may take before it is handed back."
    )
    max_memory_bytes: int | None = Field(
        None, ge=1, description="A worker that uses more memory than this finishes its steps and exits."
    )
    prepare_ahead: int = Field(
        512, ge=1, description="Decoding pauses while this many windows wait for one model."
    )
    max_source_bytes: int = Field(100 * 10**9, ge=1, description="The largest upload or source.")
    fetch_seconds: float = Field(
        3600, gt=0, description="How long the download of an http(s) source may take."
    )
    max_duration_hours: float = Field(48, gt=0, description="The longest recording, as decoded.")
    retention_days: float | None = Field(
        None, gt=0, description="Delete jobs and batches this long after they end. Unset: keep them."
    )
    raw_retention_days: float = Field(
        7,
        gt=0,
        description="A failed or cancelled job that redacts keeps its raw words and its upload this long.",
    )
    requester_pays_buckets: _CommaSeparated = Field(
        [], description="Accept the charges for reading and writing these buckets, whose requester pays."
    )
    metrics_port: int | None = Field(
        None, ge=1, le=65535, description="A port for `/metrics`, `/healthz` and `/readyz` that needs no key."
    )
    metrics_host: str = Field("127.0.0.1", description="The address that the metrics port listens on.")

    @property
    def request_grace(self) -> timedelta:
        """Return how long a job outlives its OpenAI request, which is enough for a client to upload again."""
        return timedelta(seconds=2 * self.lease_seconds)

    @property
    def named_models(self) -> list[str]:
        return [model for model in self.models if model != AUTO]

    @property
    def offered_models(self) -> list[str]:
        """Return the models that workers run. `auto` is left out, and alone it stands for AUTO_MODELS."""
        return list(dict.fromkeys([*(self.named_models or AUTO_MODELS), *self.model_by_language.values()]))

    @property
    def ledger_url(self) -> str:
        return self.database_url or f"sqlite:///{self.home.expanduser() / 'ledger.sqlite'}"


def read_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as invalid:
        first = invalid.errors()[0]
        name = f"STENOPOOL_{first['loc'][0]}".upper()
        raise StenopoolError("invalid_setting", f"{name}: {first['msg']}") from None
