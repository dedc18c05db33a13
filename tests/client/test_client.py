import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig import media
from rig.faulty_proxy import FaultyProxy
from rig.local_server import matches_text
from rig.servers import free_port
from stenopool import Client, JobFailed, JobOptions, errors
from stenopool.client.connection import read
from stenopool.job import MAX_IDS, Job


@pytest.fixture
def proxy(idle_fleet):
    with FaultyProxy(idle_fleet.api) as proxy:
        yield proxy


@pytest.fixture
def stenopool(proxy):
    with Client(proxy.url) as client:
        yield client


def test_a_recording_goes_through_with_its_callbacks(live_api):
    progress, segments = [], []
    with Client(live_api.url.removeprefix("http://") + "/v1/", live_api.key) as client:
        options = JobOptions(vocabulary=["harbour", "ferry"], decoding={"beam_size": 2})
        job = client.submit(media.SAMPLE, options, no_context=True, metadata={"case": 7})
        job = client.wait(job, on_progress=progress.append, on_segment=segments.append)
        transcript = client.transcript(job)
        assert client.transcript(job, "srt", line_width=20).splitlines()[2].startswith("Good morning")
    assert (job.name, job.options) == ("harbour.mp3", options.model_copy(update={"metadata": {"case": 7}}))
    assert matches_text(transcript, media.lines().text) and segments == transcript.segments
    shares = [entry.progress for entry in progress]
    assert shares == sorted(shares) and shares[0] < shares[-1] == 1


def test_segments_come_once_over_a_connection_that_keeps_breaking(idle_fleet, proxy, stenopool):
    manual_worker, job = idle_fleet.manual_worker, idle_fleet.manual_worker.prepared(6)
    manual_worker.commit(manual_worker.claim(limit=6), "w{}\N{LINE SEPARATOR}ü")
    proxy.cut_after = 1700
    assert [s.text for s in stenopool.segments(job, after=1)] == manual_worker.texts(job)[1:]
    assert proxy.breaks > 1


def test_waiting_outlasts_a_restart_of_the_server(idle_fleet):
    job, seen = idle_fleet.manual_worker.prepared(2), []
    idle_fleet.manual_worker.commit(idle_fleet.manual_worker.claim())

    def restart(segment):
        seen.append(segment.text)
        if segment.id == 1:
            idle_fleet.api.process.end()
            idle_fleet.manual_worker.finish()
            pool.submit(idle_fleet.api.start)

    with ThreadPoolExecutor() as pool, Client(idle_fleet.api.url) as client:
        assert (client.wait(job, on_segment=restart).state, seen) == ("succeeded", ["w0", "w1"])


def test_a_call_whose_reply_is_lost_takes_effect_once(idle_fleet, proxy, stenopool):
    def twice(call, argument):
        proxy.lose_replies = 1
        return call(argument)

    reader, writer = os.pipe()
    os.write(writer, b"audio")
    os.close(writer)
    with io.FileIO(reader) as pipe:
        job = twice(stenopool.submit, pipe)
    assert [found.id for found in stenopool.jobs()] == [job.id]
    assert '"size":5' in idle_fleet.query("SELECT source FROM jobs")[0][0]
    assert [twice(call, job).state for call in (stenopool.cancel, stenopool.retry)] == ["cancelled", "queued"]
    twice(stenopool.delete, job)
    assert (list(stenopool.jobs()), proxy.breaks) == ([], 4)


def test_an_unfinished_job_is_never_taken_for_a_whole_one(idle_fleet, stenopool):
    job = idle_fleet.manual_worker.prepared(2)
    idle_fleet.manual_worker.commit(idle_fleet.manual_worker.claim())
    with pytest.raises(TimeoutError):
        stenopool.wait(job, timeout=0.5)
    with pytest.raises(errors.Conflict, match="partial=True"):
        stenopool.transcript(job, "text")
    stenopool.cancel(job)
    assert stenopool.transcript(job, "text", partial=True) == "w0\n"
    for call in (stenopool.wait, lambda job: list(stenopool.segments(job))):
        with pytest.raises(JobFailed) as failed:
            call(job)
        assert (failed.value.code, failed.value.job.state) == ("job_cancelled", "cancelled")


def test_lists_are_paged_and_refusals_keep_their_kind(idle_fleet, stenopool):
    jobs = [idle_fleet.manual_worker.submit() for _ in range(MAX_IDS + 2)]
    assert [job.id for job in stenopool.jobs(state="queued")] == jobs[::-1]
    assert {job.id for job in stenopool.jobs(ids=jobs[1:])} == set(jobs[1:])
    for job_id in ("", "..", "a/b?c"):
        with pytest.raises(errors.NotFound):
            stenopool.wait(job_id)
    with pytest.raises(errors.Forbidden) as refused:
        stenopool.submit("s3://closed/talk.mp3")
    assert (refused.value.code, refused.value.param) == ("source_not_allowed", "source")


def test_a_server_that_stays_away_is_named():
    with pytest.raises(errors.Unavailable, match=r"127\.0\.0\.1:\d+ does not answer"):
        Client(f"127.0.0.1:{free_port()}", retry_seconds=0.3).job("job")


def test_what_a_later_server_adds_is_passed_over(idle_fleet):
    text = idle_fleet.api.get(f"/v1/jobs/{idle_fleet.manual_worker.submit()}").text
    assert read(Job, text.replace('"model":', '"new":1,"model":')) == read(Job, text)


def test_importing_the_client_loads_nothing_of_a_server():
    script = "import sys; from stenopool import Client; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "httpx" in loaded
    assert not loaded & {"sqlalchemy", "fastapi", "boto3", "celery", "numpy", "ctranslate2", "av"}
