"""Fetch: copy a source from the web to storage, where it is then read like an upload."""

from collections.abc import Iterable

from stenopool.addresses import redacted
from stenopool.errors import StenopoolError
from stenopool.ledger.claim import Claim
from stenopool.sources import Source, check_size
from stenopool.storage import upload_key
from stenopool_worker.steps.shift import Shift, Unreachable

MAX_REDIRECTS = 5
_REDIRECTS = (301, 302, 303, 307, 308)
_FINAL = {401: "source_forbidden", 403: "source_forbidden", 404: "source_not_found", 410: "source_not_found"}


def fetch(shift: Shift, claims: list[Claim]) -> None:
    (claim,) = claims
    job, version = claim.job, f"{claim.step}-{claim.token}"
    shift.patiently(lambda: shift.ledger.commits.start(claim))
    key = upload_key(job.id, version)
    source = Source(redacted(job.source.url), _download(shift, job.source.url, key), version)
    if shift.patiently(lambda: shift.ledger.commits.fetched(claim, source)):
        shift.tickets.send("prepare")
    else:
        shift.storage.delete(key)


def _download(shift: Shift, url: str, key: str) -> int:
    from stenopool_worker.web import OutOfTime, Web, parse

    web, shown = Web(shift.settings.allow_hosts, shift.settings.fetch_seconds), redacted(url)
    try:
        for _ in range(1 + MAX_REDIRECTS):
            with web.request("GET", url, {"Accept": "*/*", "Accept-Encoding": "identity"}) as reply:
                headers = {name.lower(): value.decode(errors="replace") for name, value in reply.headers}
                if reply.status not in _REDIRECTS or b"location" not in headers:
                    _check_status(shown, reply.status)
                    check_size(int(headers.get(b"content-length", 0)), shift.settings.max_source_bytes)
                    return _store(shift, key, reply.iter_stream())
                # The login goes along only to a relative address, so never to another host.
                url = str(parse(headers[b"location"], relative_to=url))
    except OutOfTime as error:
        raise StenopoolError("source_too_slow", f"{error} The limit is STENOPOOL_FETCH_SECONDS.") from None
    raise StenopoolError("too_many_redirects", f"{shown} redirects more than {MAX_REDIRECTS} times.")


def _check_status(shown: str, status: int) -> None:
    message = f"{shown} answers with status {status}."
    if status in (408, 429) or status >= 500:
        raise Unreachable(message)
    if status != 200:
        hint = " A presigned address may have expired." * (status == 403)
        raise StenopoolError(_FINAL.get(status, "invalid_source"), message + hint)


def _store(shift: Shift, key: str, chunks: Iterable[bytes]) -> int:
    size = 0
    with shift.storage.writer(key) as write:
        for chunk in chunks:
            size += len(chunk)
            check_size(size, shift.settings.max_source_bytes)
            write(chunk)
            shift.alive()
    return size
