"""This client keeps trying through faults, and remembers all that it was ever told."""

import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

from rig.servers import eventually
from stenopool.job import ACTIVE

_ADDED = "Corrected."
# The scripted engines of the two releases give these alike.
_HEARD = ("id", "start", "end", "text", "language", "words", "tokens", "speaker")


@dataclass
class TrackedJob:
    recording: str
    may_fail_with: str | None = None
    segments: list[dict] = field(default_factory=list)  # As the session gave them.
    progress: list[float] = field(default_factory=list)
    ended: bool = False
    is_edited: bool = False  # Its first segment gets a word more, once it has succeeded.


class RetryingClient:
    def __init__(self, api):
        self.jobs: dict[str, TrackedJob] = {}
        self._api = api

    def submit(self, tracked, **request):
        headers = {"Idempotency-Key": secrets.token_hex(8)}

        def accepted():
            reply = self._api.post("/v1/jobs", headers=headers, **request)
            assert reply.status_code in (202, 503), reply.text
            return reply.json().get("id")

        job_id = eventually(accepted, 120, httpx.TransportError)
        self.jobs[job_id] = tracked
        return job_id

    def poll(self):
        """Read each open job's session once. True if all have ended."""
        for job_id, tracked in list(self.jobs.items()):
            with suppress(httpx.HTTPError):
                if not tracked.ended:
                    session = self._api.read(job_id, "session", after=len(tracked.segments))
                    tracked.segments += session["segments"]
                    tracked.progress.append(session["progress"])
                    if session["state"] == "succeeded" and tracked.is_edited:
                        self._edit(job_id, tracked.segments[0])
                    tracked.ended = session["state"] not in ACTIVE
        return all(tracked.ended for tracked in list(self.jobs.values()))

    def _edit(self, job_id, segment):
        edit = {"op": "set_text", "segment": segment["id"], "text": f"{segment['text']} {_ADDED}"}
        reply = self._api.post(f"/v1/jobs/{job_id}/edits", json={"revision": 0, "edits": [edit]})
        if reply.status_code != 409:  # That says that an earlier try arrived.
            reply.raise_for_status()

    def violations(self, calm):
        """Count what differs from the promise, given each recording's segments in a calm run."""
        found = Counter()
        for job_id, tracked in self.jobs.items():
            if self._api.get(f"/v1/jobs/{job_id}").status_code == 404:
                found["jobs lost"] += 1
                continue
            job, latest = self._api.read(job_id), self._api.read(job_id, "transcript")
            stored = self._api.read(job_id, "transcript", revision=0)["segments"]
            edits = latest["revision"], latest["text"].count(_ADDED)
            found["edits lost or doubled"] += edits != (tracked.is_edited,) * 2
            code = job["error"] and job["error"]["code"]
            found["jobs stuck"] += job["state"] in ACTIVE
            found["jobs failed"] += code not in (None, tracked.may_fail_with)
            found["progress went back"] += tracked.progress != sorted(tracked.progress)
            right = calm[tracked.recording][: len(stored) if code else None]
            ours, theirs = (Counter((s["start"], s["text"]) for s in side) for side in (stored, right))
            found["segments missing"] += (theirs - ours).total()
            found["segments doubled"] += (ours - theirs).total()
            for seen, kept in zip(tracked.segments, stored, strict=False):
                found["segments changed"] += any(kept[name] != seen[name] for name in seen)
            for calmly, kept in zip(right, stored, strict=False):
                found["segments changed"] += any(kept.get(name) != calmly.get(name) for name in _HEARD)
        return found
