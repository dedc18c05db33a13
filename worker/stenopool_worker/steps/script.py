"""This pass puts a script's words, with times, in the place of the words that were heard."""

from dataclasses import replace

from stenopool.errors import StenopoolError
from stenopool.parsing.typed_input import MAX_LIST_BYTES, as_text
from stenopool.storage.sources import Source, pin_version, range_reader
from stenopool_worker.recognition.phrases import split_into_phrases
from stenopool_worker.script.alignment import align
from stenopool_worker.script.reading import read_script
from stenopool_worker.steps.context import StepContext
from stenopool_worker.steps.finalize import Pass, Phrases


class ScriptPass(Pass):
    def begin(self, context: StepContext, phrases: Phrases) -> Phrases:
        keep_cues = bool(self.options.keep_cues)
        if not (script := read_script(self._text(context), keep_cues=keep_cues)):
            raise StenopoolError("invalid_option", "script: it has no words.", "script")
        warnings = context.ledger.finalizing.warnings(context.claim.owner)
        aligned = align(
            script, phrases(), [(w.start, w.end) for w in warnings if w.code == "speech_without_words"]
        )
        self.warnings, result = aligned.warnings, aligned.phrases
        if not keep_cues:
            result = [
                replace(p, words=own) for p in result for own in split_into_phrases(p.words, p.language)
            ]
        return lambda: result

    def _text(self, context: StepContext) -> str:
        job, address = context.claim.job, self.options.script or ""
        if not address.startswith("s3://"):
            return context.ledger.finalizing.script(job)
        source = pin_version(Source(address))
        if not 0 < (size := source.size or 0) <= 2 * MAX_LIST_BYTES:
            raise StenopoolError("invalid_option", f"script: {address} is empty or too large.", "script")
        return as_text(range_reader(source, job.id, context.storage)(0, size), "script").replace("\r\n", "\n")
