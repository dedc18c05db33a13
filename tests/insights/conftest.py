import pytest

from rig import scripted_chat
from rig.written import finished_job
from stenopool.storage import open_storage
from stenopool_worker.runtime.worker import Worker
from tests.api.conftest import new_client  # noqa: F401


@pytest.fixture
def chat(web_server):
    """Return a function that sets the chat server's replies. Its `sent` has the requests."""

    def reply_with(*replies):
        web_server.serve(scripted_chat.PATH, *replies)

    reply_with(scripted_chat.fitting)
    reply_with.sent = web_server.received[scripted_chat.PATH]
    return reply_with


@pytest.fixture
def client(new_client, web_server):  # noqa: F811
    return new_client(llm_url=web_server.url)


@pytest.fixture
def work(settings, ledger, manual_worker, chat, web_server):
    """Return a function that runs the insights steps to their end, without waiting for any back-off."""

    def run(**changes):
        own = settings.model_copy(update={"llm_url": web_server.url} | changes)
        worker = Worker(own, ledger, open_storage(own), ["deliver"], "base", None)
        while ledger.leases.has_work("insights", None):
            manual_worker.backdate("ready_at")
            worker.drain_queue("stenopool.insights")

    return run


@pytest.fixture
def read(manual_worker, ledger, work):
    def transcript(*lines, settings=None, **options):
        job_id = finished_job(manual_worker, *lines, **options)
        work(**settings or {})
        assert ledger.job_queries.job(job_id).state == "succeeded"
        return ledger.job_queries.transcript(job_id)

    return transcript
