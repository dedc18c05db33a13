"""What each release stored opens whole, and its unfinished work goes on."""

import json
import sqlite3
import tarfile
from contextlib import closing
from itertools import product
from pathlib import Path

import psycopg
import pytest
import srt

from rig import media
from rig.local_server import matches_text
from rig.processes import COMMAND, Api, Process, environment, stenopool
from rig.release import RELEASED_COMMIT, STORED_FORMATS
from rig.servers import eventually
from tests.compatibility.freeze import read_reply
from tests.compatibility.interfaces import losses

pytestmark = pytest.mark.slow


class StoredLedger:
    """A copy of one of the recorded ledgers, with its storage folder."""

    def __init__(self, commit, name, folder, postgres):
        recorded = Path(__file__).with_name(f"release_{commit}")
        with tarfile.open(recorded / f"{name}_home.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        self.folder, self._url = folder, postgres.new_database() if postgres else ""
        if postgres:
            postgres.run("psql", "-v", "ON_ERROR_STOP=1", "-f", recorded / "postgres.sql", self._url)
        self.settings = {"home": folder / "home", "database_url": self._url, "models": "base"}
        record = json.loads((recorded / f"{name}_replies.json").read_bytes())
        self.keys, self.ids, self.replies = record["keys"], record["ids"], record["replies"]

    def serve(self, **settings):
        api = Api(environment(**self.settings | settings), self.folder)
        api.headers["Authorization"] = f"Bearer {self.keys['admin']}"
        return api

    def execute(self, statement):
        file = self.folder / "home/ledger.sqlite"
        with closing(psycopg.connect(self._url) if self._url else sqlite3.connect(file)) as ledger:
            ledger.execute(statement)
            ledger.commit()


@pytest.fixture(params=list(product(STORED_FORMATS, ["sqlite", "postgres"])), ids="-".join)
def stored(request, tmp_path):
    postgres = request.getfixturevalue("postgres") if "postgres" in request.param else None
    return StoredLedger(*request.param, tmp_path, postgres)


def without_layout(replies):
    """Subtitles are laid out by newer rules, so only their words must stay."""
    return {
        path: [word for cue in srt.parse(reply) for word in cue.content.split()] if "=srt" in path else reply
        for path, reply in replies.items()
    }


def test_every_reply_about_the_stored_jobs_is_the_same(stored, redis):
    assert stenopool("migrate", **stored.settings).returncode == 0
    with stored.serve(redis_url=redis.url) as api:  # With Redis it leaves the work to workers.
        for holder, replies in stored.replies.items():
            api.headers["Authorization"] = f"Bearer {stored.keys[holder]}"
            now = {path: read_reply(api, path) for path in replies}
            assert losses(without_layout(replies), without_layout(now)) == []
        revoked = {"Authorization": f"Bearer {stored.keys['revoked']}"}
        assert api.get("/v1/jobs", headers=revoked).status_code == 401
    states = {job["state"] for job in stored.replies["admin"]["/v1/jobs"]["data"]}
    assert states == {"queued", "running", "succeeded", "failed", "cancelled"}


def test_unfinished_jobs_end_and_the_pending_webhook_arrives(stored, base, web_server):
    # The receiver that it was recorded with is gone, and its port is not ours any more.
    stored.execute(f"UPDATE webhooks SET url = '{web_server.serve('/hook', 200)}'")
    stored.execute("UPDATE steps SET lease_until = ready_at WHERE state = 'leased'")
    ids, replies = stored.ids, stored.replies["admin"]
    with stored.serve(allow_hosts="127.0.0.1", lease_seconds=4) as api:
        api.post(f"/v1/jobs/{ids['cancelled']}/retry").raise_for_status()
        for name in ("queued", "cancelled"):
            assert matches_text(api.transcript(ids[name])["text"], media.lines(9, 10).text, wer=15)
        resumed, calm = api.transcript(ids["half_done"]), api.transcript(ids["same_as_half_done"])
        published = replies[f"/v1/jobs/{ids['half_done']}/transcript"]["segments"]
        assert len(published) == 1 and losses(published, resumed["segments"][:1]) == []
        assert (resumed["text"], resumed["segments"][-1]) == (calm["text"], calm["segments"][-1])
        audio = api.get(f"/v1/jobs/{ids['succeeded']}/audio").content
        fields = {"vocabulary": "Ada, Zoë", "metadata": '{"case": 7}', "decoding": '{"beam_size": 2}'}
        fields |= {"webhook_url": replies["/v1/webhooks"]["data"][0]["url"], "priority": 3}
        headers = {"Authorization": f"Bearer {stored.keys['sales']}", "Idempotency-Key": "once"}
        repeat = api.post("/v1/jobs", files={"file": audio}, data=fields, headers=headers)
        assert repeat.json()["id"] == ids["succeeded"]
        (request,) = web_server.wait_for_requests("/hook")
    told = request.verified(stored.replies["sales"]["/v1/tenant"]["webhook_secret"])
    assert (told["type"], told["data"]["id"]) == ("job.succeeded", ids["succeeded"])
    assert request.headers["webhook-id"] == replies["/v1/webhooks"]["data"][0]["id"]


@pytest.mark.parametrize(
    "stored", [(RELEASED_COMMIT, "sqlite"), (RELEASED_COMMIT, "postgres")], indirect=True, ids="-".join
)
def test_a_queued_job_is_still_redacted(stored, base):
    with stored.serve() as api:
        transcript = api.transcript(stored.ids["queued_to_redact"])
    assert "Thank you for [REDACTED]" in transcript["text"]


def test_an_output_folder_of_the_release_needs_no_work_and_gives_further_formats(release, base, tmp_path):
    words = ["transcribe", media.SPANISH_SAMPLE, "--model", "base", "-o", tmp_path / "out"]
    assert stenopool(*words, command=release.command, home=tmp_path).returncode == 0
    released = stenopool("render", tmp_path / "out/tiempo.json", "-f", "srt", command=release.command)
    done = stenopool(*words, "-f", "srt", home=tmp_path)
    assert "Skipped 1 of 1" in done.stderr and "niños" in released.stdout
    assert (tmp_path / "out/tiempo.srt").read_text("utf-8") == released.stdout


@pytest.mark.parametrize("release", STORED_FORMATS, indirect=True)
def test_a_run_that_the_release_began_goes_on_with_the_model_that_it_converted(release, base, tmp_path):
    def published():
        with closing(sqlite3.connect(next(tmp_path.glob("home/runs/*/ledger.sqlite")))) as ledger:
            return ledger.execute("SELECT text FROM segments").fetchall()

    talk = media.write(tmp_path / "talk.flac", media.lines(), repeats=3)
    settings = {"home": tmp_path / "home", "model_cache": tmp_path / "models", "batch_size": 1}
    words = ["transcribe", talk, "--model", "base", "--language", "en"]
    with Process([*release.command, *words], environment(**settings), tmp_path):
        eventually(published, 300, errors=(StopIteration, sqlite3.OperationalError))
    done = stenopool(*words, command=COMMAND, **settings)
    is_stale = not list(release.folder.glob("worker/**/decoder_graphs.py"))  # Such a conversion is renewed.
    assert "Going on from an interrupted run" in done.stderr and ("Converting" in done.stderr) == is_stale
    assert matches_text(done.stdout, " ".join([media.lines().text] * 3), wer=3)
