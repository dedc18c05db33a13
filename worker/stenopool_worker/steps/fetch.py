"""The fetch step copies a source from the web to storage, where it is then read like an upload."""

from contextlib import closing

from stenopool.network.addresses import redacted
from stenopool.network.http import HttpClient
from stenopool.storage.download import download
from stenopool.storage.keys import upload_key
from stenopool.storage.sources import Source
from stenopool_worker.steps.context import StepContext


def fetch(context: StepContext) -> None:
    claim, settings = context.claim, context.settings
    url, version, size = claim.job.source.url, f"{claim.step}-{claim.token}", 0
    key = upload_key(claim.job.id, version)
    client = HttpClient(settings.allow_hosts, settings.fetch_seconds, context.is_void)
    with (
        closing(download(client, url, settings.max_source_bytes)) as chunks,
        context.storage.writer(key) as write,
    ):
        for chunk in chunks:
            write(chunk)
            size += len(chunk)
            context.report_progress()
    source = Source(redacted(url), size, version)
    if not context.retry_on_outage(lambda: context.ledger.commits.add_download(claim, source)):
        context.storage.delete(key)
