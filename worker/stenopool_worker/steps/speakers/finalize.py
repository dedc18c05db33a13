"""This pass clusters the voices of all the windows, and gives each word its speaker."""

from collections.abc import Sequence

from stenopool.pipeline.results import Phrase
from stenopool.segments import Notice
from stenopool_worker.speakers.labels import SpeakerLabels
from stenopool_worker.speakers.models import embedding_model_id, load_diarizer
from stenopool_worker.speakers.naming import name_voices
from stenopool_worker.speakers.recording import Voice, voices_of_recording
from stenopool_worker.speakers.voiceprints import Voiceprints
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.finalize import Pass, Phrases, SpokenPhrase
from stenopool_worker.steps.speakers.known_speakers import known_voiceprints


class SpeakersPass(Pass):
    def fetch_models(self) -> None:
        load_diarizer(self.settings)

    def begin(self, context: StepContext, phrases: Phrases) -> Phrases:
        job_id, finalizing = context.claim.owner, context.ledger.finalizing
        voices = voices_of_recording(list(finalizing.voices(job_id)), phrases(), *self.options.speaker_range)
        context.report_progress()
        if known := known_voiceprints(context):
            name_voices(voices, list(known), Voiceprints.joined(list(known.values())))
        outdated = self._name_from_library(context, voices) if self.options.speaker_library else []
        self._labels = SpeakerLabels(voices, phrases(), self.options)
        self.speakers, self.warnings = self._labels.speakers, [*self._labels.warnings, *outdated]
        return phrases

    def _name_from_library(self, context: StepContext, voices: Sequence[Voice]) -> list[Notice]:
        """Name the enrolled voices, and return a warning if another embedding model enrolled some."""
        entries, model = (
            context.ledger.library.entries(context.claim.tenant),
            embedding_model_id(self.settings),
        )
        if usable := [entry for entry in entries if entry.model == model]:
            known = Voiceprints.from_bytes([entry.voiceprint for entry in usable])
            name_voices(voices, [entry.name for entry in usable], known)
        if missing := {entry.name for entry in entries} - {entry.name for entry in usable}:
            message = (
                f"Another embedding model enrolled {len(missing):,} of the library's names. Enrol them again."
            )
            return [Notice("speaker_library_outdated", message, 0, 0)]
        return []

    def rewrite(self, phrase: Phrase, speaker: str | None) -> Sequence[SpokenPhrase]:
        return (
            [(phrase, phrase.speaker)]
            if phrase.speaker
            else self._labels(phrase, whole=bool(self.options.keep_cues))
        )
