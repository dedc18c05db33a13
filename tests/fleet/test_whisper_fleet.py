"""Real Whisper in real workers, with Postgres, Redis and S3."""

from rig import media
from rig.local_server import matches_text
from rig.processes import stenopool
from rig.scoring.words import score_text
from rig.servers import eventually


def test_two_workers_share_a_recording_from_s3_and_its_session_grows(new_fleet, base, tmp_path):
    fleet = new_fleet(models="base", batch_size=1)
    fleet.add_workers(2)
    speech = media.lines()
    job = fleet.api.submit(fleet.put(media.write(tmp_path / "talk.flac", speech, repeats=4)))
    sessions = [{"cursor": 0, "segments": [], "progress": 0, "state": "queued"}]

    def follow():
        sessions.append(fleet.api.read(job, "session", after=sessions[-1]["cursor"]))
        return sessions[-1]["state"] not in ("queued", "running")

    eventually(follow, 300)
    progress = [session["progress"] for session in sessions]
    assert progress == sorted(progress) and progress[-1] == 1 and len(set(progress)) > 4
    assert any(session["segments"] and session["state"] == "running" for session in sessions)
    transcript = fleet.api.transcript(job)
    assert [segment for session in sessions for segment in session["segments"]] == transcript["segments"]
    assert score_text(" ".join([speech.text] * 4), transcript["text"]).wer < 5
    assert fleet.query("SELECT string_agg(text, ' ' ORDER BY id) FROM segments") == [(transcript["text"],)]
    assert fleet.query("SELECT count(DISTINCT worker) FROM steps WHERE kind ^@ 'transcribe'") == [(2,)]
    eventually(lambda: fleet.s3.keys(fleet.storage) == [])


def test_a_worker_killed_mid_file_costs_no_word(new_fleet, tiny, tmp_path):
    fleet = new_fleet(models="tiny", batch_size=2, lease_seconds=4)
    (doomed,) = fleet.add_workers(1)
    source = fleet.put(media.write(tmp_path / "talk.flac", media.lines() + media.lines(3), repeats=2))
    calm = fleet.api.transcript(fleet.api.submit(source))
    job = fleet.api.submit(source)
    published = eventually(lambda: fleet.api.read(job, "session")["segments"], 180)
    doomed.kill()
    fleet.add_workers(1, batch_size=3)
    transcript = fleet.api.transcript(job)
    assert transcript["text"] == calm["text"]
    assert transcript["segments"][: len(published)] == published
    assert {attempt["cause"] for attempt in fleet.api.read(job, "attempts")["data"]} == {"lease_expired"}


def test_the_command_chooses_a_track_on_a_fleet(new_fleet, base, tmp_path):
    fleet = new_fleet(models="base")
    fleet.add_workers(1)
    first, second = media.lines(0, 1), media.lines(1, 2)
    source = fleet.put(media.write_tracks(tmp_path / "two.mka", first, second))
    plain = stenopool("transcribe", source, server=fleet.api.url)
    assert matches_text(plain.stdout, first.text, wer=15) and "track=1" in plain.stderr
    chosen = stenopool("transcribe", source, "--track", "1", server=fleet.api.url)
    assert matches_text(chosen.stdout, second.text) and "track_left_out" not in chosen.stderr
