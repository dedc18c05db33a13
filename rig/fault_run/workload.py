"""This module has the jobs of a fault run, and knows what each gives when nothing goes wrong."""

import json
from collections import Counter
from itertools import count
from pathlib import Path
from random import Random

from boto3.exceptions import Boto3Error
from botocore.exceptions import BotoCoreError

from rig import media
from rig.fault_run.faults import DIARIZE, FINALIZE, SILENCE
from rig.processes import Fleet
from rig.retrying_client import RetryingClient, TrackedJob
from rig.servers import eventually

CLIP, LONG, _DIALOGUE, _SECRET = "clip.wav", "long.wav", "dialogue.wav", "secret.wav"
_SUMMARISED = "summarised.wav"
_WATCHED = "FROM jobs WHERE batch_id IS NOT NULL"
_S3_ERRORS = (BotoCoreError, Boto3Error)
_FOR_KIND = {DIARIZE: _DIALOGUE, FINALIZE: _SECRET, SILENCE: _SECRET}


class Workload:
    def __init__(self, fleet: Fleet) -> None:
        self.client, self._fleet, self._copies = RetryingClient(fleet.api), fleet, count()
        self._files: dict[str, Path] = {}
        self._options: dict[str, dict[str, object]] = {}
        self.calm: dict[str, list[dict]] = {}
        self.watched: list[str] | None = None  # The objects under the watch's prefix, once there is a watch.
        self.deleted_seconds = 0.0

    def add_plain_recordings(self) -> None:
        """Add recordings that range from one window to three blocks."""
        self._add(CLIP, media.lines(0, 2))
        self._add("minute.wav", media.lines())
        self._add("talk.wav", media.lines(1), repeats=3)
        self._add(LONG, media.lines(2), repeats=11)

    def add_dialogue(self) -> None:
        reply = media.spoken("I have written all of that down. Please go on, and tell me what happened next.")
        self._add(_DIALOGUE, media.lines(0, 3) + reply + media.lines(3, 5) + reply, speakers="auto")
        assert {segment["speaker"] for segment in self.calm[_DIALOGUE]} == {"A", "B"}

    def add_secret(self) -> None:
        """Add a recording of which one word is redacted. From now on, some transcripts are edited too."""
        speech = media.lines(4, 9) + media.lines(1, 3)
        plain = self._add(_SECRET, speech, repeats=4)
        self.deleted_seconds += self._fleet.api.read(plain)["duration"]
        self._fleet.api.delete(f"/v1/jobs/{plain}")
        self._secret = self.calm[_SECRET][2]["text"].strip(".")
        job_id = self._add(_SECRET, speech, repeats=4, redact_terms=self._secret)
        self._silenced = self._audio(job_id)
        assert self._secret not in str(self.calm)

    def add_newer_features(self) -> None:
        """Add what the last release lacks: a change of language, a script, insights and a watch."""
        self._add("bilingual.wav", media.lines(1), repeats=4, metadata={"bilingual": True})
        assert {segment["language"] for segment in self.calm["bilingual.wav"]} == {"en", "es"}
        script = " ".join(segment["text"].upper() for segment in self.calm["minute.wav"])
        self._add("scripted.wav", media.lines(), script=script)
        assert " ".join(segment["text"] for segment in self.calm["scripted.wav"]) == script
        self._add(_SUMMARISED, media.lines(3), summary="true")
        watch = {"prefix": f"s3://{self._fleet.sources}/watched/", "every_seconds": 1}
        self._fleet.api.post("/v1/watches", json=watch).raise_for_status()
        self.watched = []

    def is_done(self) -> bool:
        """Say whether every job has ended, those of the watch too, and no insight is still to come."""
        if not self.client.poll():
            return False
        ((taken,),) = self._fleet.query(f"SELECT count(*) {_WATCHED} AND finished_at IS NOT NULL")
        ((waiting,),) = self._fleet.query(
            "SELECT count(*) FROM steps WHERE kind ^@ 'insights' AND state != 'done'"
        )
        return taken >= len(self.watched or ()) and not waiting

    def omissions(self) -> Counter[str]:
        """Count the watch's objects without exactly one whole job, and the summaries that are missing."""
        api, found = self._fleet.api, Counter[str]()
        taken = self._fleet.query(f"SELECT id, name {_WATCHED}")
        found["watched objects not taken once"] = sorted(name for _, name in taken) != sorted(
            self.watched or ()
        )
        texts = [segment["text"] for segment in self.calm[CLIP]]
        for job_id, _ in taken:
            found["segments missing"] += [
                s["text"] for s in api.read(job_id, "transcript")["segments"]
            ] != texts
        for job_id in (job_id for job_id, job in self.client.jobs.items() if job.recording == _SUMMARISED):
            found["summaries missing"] += not api.read(job_id, "insights")["insights"]
        return found

    def submit_any(self, random: Random) -> None:
        if self.watched is not None and random.random() < 0.15:
            self.watched.append(name := f"{next(self._copies)}.wav")
            eventually(lambda: self._fleet.put(self._files[CLIP], f"watched/{name}"), 120, _S3_ERRORS)
        is_edited = random.random() < 0.3 and _SECRET in self._files
        self.submit(random.choice(list(self._files)), upload=random.random() < 0.3, is_edited=is_edited)

    def submit_for(self, kind: str) -> None:
        """Submit a job that has steps of this kind."""
        self.submit(_FOR_KIND.get(kind, LONG))

    def submit(self, name: str, *, upload: bool = False, is_edited: bool = False) -> None:
        tracked, options = TrackedJob(name, is_edited=is_edited), self._options[name]
        if upload:
            fields = {key: its if isinstance(its, str) else json.dumps(its) for key, its in options.items()}
            self.client.submit(tracked, files={"file": (name, self._files[name].read_bytes())}, data=fields)
        else:
            self.client.submit(tracked, json={"source": f"s3://{self._fleet.sources}/{name}", **options})

    def submit_replaceable(self) -> str:
        key = f"copy-{next(self._copies)}.wav"
        source = self._fleet.put(self._files[LONG], key)
        self.client.submit(TrackedJob(LONG, may_fail_with="source_changed"), json={"source": source})
        return key

    def leaks(self) -> Counter[str]:
        """Look for the redacted word in the database, the logs and all that was read, and listen for it."""
        fleet, found = self._fleet, Counter[str]()
        places = {
            "database": fleet.postgres.run("pg_dump", fleet.settings["database_url"]).decode(),
            "logs": "".join(log.read_text(errors="replace") for log in Path(fleet.folder).glob("*.log")),
            "sessions": str([tracked.segments for tracked in self.client.jobs.values()]),
        }
        for place, text in places.items():
            found[f"secret in the {place}"] = text.lower().count(self._secret.lower())
        redacted = [job_id for job_id, tracked in self.client.jobs.items() if tracked.recording == _SECRET]
        found["audio not silenced as in a calm run"] = sum(self._audio(j) != self._silenced for j in redacted)
        return found

    def _add(self, name: str, speech: media.Speech, repeats: int = 1, **options: object) -> str:
        file = media.write(Path(self._fleet.folder, name), speech, repeats=repeats)
        job_id = self._fleet.api.submit(self._fleet.put(file), **options)
        self.calm[name] = self._fleet.api.transcript(job_id)["segments"]
        assert self.calm[name], "Empty transcripts would be equal whatever happened."
        self._files[name], self._options[name] = file, options
        return job_id

    def _audio(self, job_id: str) -> bytes:
        return self._fleet.api.get(f"/v1/jobs/{job_id}/audio").content
