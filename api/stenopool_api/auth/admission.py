"""This module decides what a caller may ask for, by the server's settings and the tenant's limits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import Depends

from stenopool.errors import Forbidden, StenopoolError, TooMany
from stenopool.models.families import capabilities_of
from stenopool.network.addresses import check_url, is_web_url
from stenopool.network.s3_urls import as_folder, check_s3_url, split_url, within
from stenopool.options import JobOptions, parse_options
from stenopool.pipeline.insight_plan import check_language_model
from stenopool.settings import AUTO
from stenopool.storage.keys import reserved_folders
from stenopool.tenant import Caller
from stenopool_api.auth.identity import CallerDep
from stenopool_api.backend import Backend, BackendDep


@dataclass(frozen=True)
class AdmissionPolicy:
    backend: Backend
    caller: Caller

    def options(self, fields: Mapping[str, Any], usual_priority: int = 0) -> JobOptions:
        """Parse the job options, and refuse those that the model, the server or the tenant does not allow."""
        settings, limits = self.backend.settings, self.caller.limits
        highest = limits.max_priority if limits else 100
        options = parse_options({"priority": min(usual_priority, highest)} | dict(fields))
        if not options.model and settings.models[0] == AUTO:
            options = options.model_copy(update={"model": AUTO})
        if (model := self.model(options)) not in settings.offered_models:
            message = (
                f"The model {model[:100]} is not on offer. Choose from: {', '.join(settings.offered_models)}."
            )
            raise StenopoolError("unknown_model", message, "model")
        capabilities_of(model).check(model, options, partial(self.backend.prompt_tokens.count, model))
        if options.priority > highest:
            message = f"This tenant's highest priority is {highest}."
            raise Forbidden("priority_not_allowed", message, "priority")
        options.check_nothing_is_hidden()
        check_language_model(options, settings)
        if options.webhook_url:
            check_url(options.webhook_url, settings.allow_hosts, "webhook_url")
        self.check_addresses(options.known_speakers.values(), "known_speakers")
        self.check_addresses(filter(None, [options.script]), "script")
        if options.output:
            options.check_formats(options.output.formats)
            options.output.check(options.output.formats)
            self._check_bucket(options.output.prefix, "output", "output")
        return options

    def check_addresses(self, values: Iterable[str], param: str) -> None:
        """Refuse those of an option's values that name an object outside the source buckets."""
        for value in values:
            if value.startswith("s3://"):
                self._check_bucket(value, "source", param)

    def model(self, options: JobOptions) -> str:
        """Return the model that a job with these options starts with."""
        return self.backend.routing.first_model(options, self.backend.settings.models[0])

    def fingerprint(self, options: JobOptions, *of: object) -> str:
        """Hash a request, without the `auto` that was filled in, so that a new default changes no hash."""
        is_default = options.model == self.backend.settings.models[0] == AUTO
        return options.fingerprint(*of, ignoring=["model"] if is_default else [])

    def source(self, given: object) -> str:
        """Return the address of a source that this caller may read, or refuse it."""
        url = _with_lowercase_scheme(given)
        if is_web_url(url):
            check_url(url, self.backend.settings.allow_hosts, "source")
        elif not url.startswith("s3://") or not split_url(url)[1] or url.endswith("/"):
            message = (
                "A source is s3://bucket/key or an http(s) address. A server reads no path: upload the "
                "file, as the command does for a manifest's paths. Give a folder as a prefix."
            )
            raise StenopoolError("invalid_source", message, "source")
        else:
            self._check_bucket(url, "source", "source")
        return url

    def prefix(self, given: object) -> str:
        url = _with_lowercase_scheme(given)
        check_s3_url(url, "prefix")
        self._check_bucket(as_folder(url), "source", "prefix")
        return as_folder(url)

    async def check_queue_limit(self, idempotency_key: str | None = None) -> None:
        """Refuse a new job if the tenant is at a limit. A repeat of an accepted request is let through."""
        hours = self.caller.limits and self.caller.limits.audio_hours_per_month
        if hours and await to_thread.run_sync(self.backend.ledger.usage.is_month_spent, self.caller.tenant):
            raise _used_up(
                "audio_quota_reached", f"This tenant has used its {hours:,g} hours of audio this month."
            )
        limit = self.caller.limits and self.caller.limits.max_queued_jobs
        if limit and not await to_thread.run_sync(self._is_within_quota, idempotency_key):
            message = f"This tenant is at its limit of jobs that have not ended: {limit:,}."
            raise TooMany("queue_full", message)

    def room_to_store(self) -> float:
        most = self.caller.limits and self.caller.limits.max_stored_bytes
        return most - self.backend.ledger.usage.stored_bytes(self.caller.tenant) if most else inf

    def check_fits(self, size: int, room: float) -> None:
        if size > room:
            message = f"This tenant may store {max(room, 0):,} more bytes of audio. Delete some of its jobs."
            raise _used_up("storage_quota_reached", message)

    def _is_within_quota(self, key: str | None) -> bool:
        ledger, tenant = self.backend.ledger, self.caller.tenant
        return bool(
            ledger.tenants.remaining_quota(tenant, count_listings=True)
            or (key and ledger.jobs.key_is_used(tenant, key))
        )

    def _check_bucket(self, url: str, use: Literal["source", "output"], param: str) -> None:
        settings, limits, code = self.backend.settings, self.caller.limits, f"{use}_not_allowed"
        check_s3_url(url, param)
        servers: Sequence[str] = getattr(settings, f"{use}_buckets")
        if limits and not within(url, getattr(limits, f"{use}_buckets")):
            remedy = f"An operator adds it with `stenopool tenants set {self.caller.tenant} --{use}-buckets`."
            raise Forbidden(code, f"{url} is outside this tenant's {use} buckets. {remedy}", param)
        if not within(url, servers):
            raise Forbidden(code, f"{url} is outside STENOPOOL_{use.upper()}_BUCKETS.", param)
        # The user also chooses an export's path, so our own folders must not lie below its prefix.
        reserved = reserved_folders(settings)
        if within(url, reserved) or (use == "output" and any(within(folder, [url]) for folder in reserved)):
            raise Forbidden(code, f"{url} overlaps the server's own storage.", param)


def _used_up(code: str, message: str) -> TooMany:
    error = TooMany(code, message)
    error.retry_after = 3600
    return error


def _with_lowercase_scheme(given: object) -> str:
    """Put the scheme in lower case, since a spreadsheet capitalises the first letter of a cell."""
    scheme, marker, rest = given.strip().partition("://") if isinstance(given, str) else ("", "", "")
    return scheme.lower() + marker + rest


async def _policy(backend: BackendDep, caller: CallerDep) -> AdmissionPolicy:
    return AdmissionPolicy(backend, caller)


PolicyDep = Annotated[AdmissionPolicy, Depends(_policy)]
