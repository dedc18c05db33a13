"""This client keeps trying through faults, and remembers all that it was ever told."""

import secrets
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import httpx

from stenopool.job import ACTIVE
from tests.rig.servers import eventually


@dataclass
class TrackedJob:
    recording: str
    may_fail_with: str | None = None
    segments: list[dict] = field(default_factory=list)  # As the session gave them.
    progress: list[float] = field(default_factory=list)
    ended: bool = False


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
                    tracked.ended = session["state"] not in ACTIVE
        return all(tracked.ended for tracked in list(self.jobs.values()))

    def violations(self, calm):
        """Count what differs from the promise, given each recording's segments in a calm run."""
        found = Counter()
        for job_id, tracked in self.jobs.items():
            if self._api.get(f"/v1/jobs/{job_id}").status_code == 404:
                found["jobs lost"] += 1
                continue
            job, stored = self._api.read(job_id), self._api.read(job_id, "transcript")["segments"]
            code = job["error"] and job["error"]["code"]
            found["jobs stuck"] += job["state"] in ACTIVE
            found["jobs failed"] += code not in (None, tracked.may_fail_with)
            found["progress went back"] += tracked.progress != sorted(tracked.progress)
            right = calm[tracked.recording][: len(stored) if code else None]
            ours, theirs = (Counter((s["start"], s["text"]) for s in side) for side in (stored, right))
            found["segments missing"] += (theirs - ours).total()
            found["segments doubled"] += (ours - theirs).total()
            for earlier in (tracked.segments, right):
                found["segments changed"] += sum(a != b for a, b in zip(earlier, stored, strict=False))
        return found
