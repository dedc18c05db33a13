"""This pass clusters the voices of all the windows, and gives each word its speaker."""

from collections.abc import Sequence

from stenopool.pipeline.results import Phrase
from stenopool_worker.speakers.labels import SpeakerLabels
from stenopool_worker.speakers.models import load_diarizer
from stenopool_worker.speakers.recording import name_known_voices, voices_of_recording
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.finalize import Pass, SpokenPhrase
from stenopool_worker.steps.speakers.known_speakers import known_voiceprints


class SpeakersPass(Pass):
    def fetch_models(self) -> None:
        load_diarizer(self.settings)

    def begin(self, context: StepContext) -> None:
        job_id, finalizing = context.claim.owner, context.ledger.finalizing
        voices = voices_of_recording(list(finalizing.voices(job_id)), *self.options.speaker_range)
        context.report_progress()
        name_known_voices(voices, known_voiceprints(context))
        self._labels = SpeakerLabels(voices, finalizing.phrases(job_id), self.options)
        self.speakers, self.warnings = self._labels.speakers, self._labels.warnings

    def rewrite(self, phrase: Phrase, speaker: str | None) -> Sequence[SpokenPhrase]:
        return self._labels(phrase)
