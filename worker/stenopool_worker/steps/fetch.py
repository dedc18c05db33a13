"""Fetch: copy a source from the web to storage, where it is then read like an upload."""

from collections.abc import Iterable

from stenopool.errors import StenopoolError
from stenopool.ledger.queue.claim import Claim
from stenopool.network.addresses import redacted
from stenopool.network.http import Unreachable
from stenopool.storage import upload_key
from stenopool.storage.sources import Source, check_size
from stenopool_worker.steps.context import StepContext

MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_FINAL = {401: "source_forbidden", 403: "source_forbidden", 404: "source_not_found", 410: "source_not_found"}


def fetch(context: StepContext, claims: list[Claim]) -> None:
    (claim,) = claims
    job, version = claim.job, f"{claim.step}-{claim.token}"
    context.retry_on_outage(lambda: context.ledger.commits.start(claim))
    key = upload_key(job.id, version)
    source = Source(redacted(job.source.url), _download(context, job.source.url, key), version)
    if context.retry_on_outage(lambda: context.ledger.commits.fetched(claim, source)):
        context.tickets.send("prepare")
    else:
        context.storage.delete(key)


def _download(context: StepContext, url: str, key: str) -> int:
    from stenopool.network.http import DeadlineExceeded, HttpClient, parse

    web, shown = HttpClient(context.settings.allow_hosts, context.settings.fetch_seconds), redacted(url)
    try:
        for _ in range(1 + MAX_REDIRECTS):
            with web.request("GET", url, {"Accept": "*/*", "Accept-Encoding": "identity"}) as reply:
                headers = {name.lower(): value.decode(errors="replace") for name, value in reply.headers}
                if reply.status not in _REDIRECTS or b"location" not in headers:
                    _check_status(shown, reply.status)
                    check_size(int(headers.get(b"content-length", 0)), context.settings.max_source_bytes)
                    return _store(context, key, reply.iter_stream())
                # The login goes along only to a relative address, so never to another host.
                url = str(parse(headers[b"location"], relative_to=url))
    except DeadlineExceeded as error:
        raise StenopoolError("source_too_slow", f"{error} The limit is STENOPOOL_FETCH_SECONDS.") from None
    raise StenopoolError("too_many_redirects", f"{shown} redirects more than {MAX_REDIRECTS} times.")


def _check_status(shown: str, status: int) -> None:
    message = f"{shown} answers with status {status}."
    if status in (408, 429) or status >= 500:
        raise Unreachable(message)
    if status != 200:
        hint = " A presigned address may have expired." * (status == 403)
        raise StenopoolError(_FINAL.get(status, "invalid_source"), message + hint)


def _store(context: StepContext, key: str, chunks: Iterable[bytes]) -> int:
    size = 0
    with context.storage.writer(key) as write:
        for chunk in chunks:
            size += len(chunk)
            check_size(size, context.settings.max_source_bytes)
            write(chunk)
            context.alive()
    return size
