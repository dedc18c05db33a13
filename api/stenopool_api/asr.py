"""This module has the routes of whisper-asr-webservice, as Bazarr and its other clients call them."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable, Coroutine
from contextlib import aclosing, suppress
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from stenopool.errors import Conflict, StenopoolError
from stenopool.formats import FORMATS, FormatName, Style
from stenopool.formats.tables import verbose
from stenopool.models.languages import NAMES
from stenopool.segments import Segment
from stenopool.storage.wav import ENDLESS_HEADER
from stenopool.transcript import Transcript
from stenopool_api.auth.admission import AdmissionPolicy, PolicyDep
from stenopool_api.error_responses import error_body
from stenopool_api.parsing.json_body import FILE
from stenopool_api.parsing.multipart import MultipartForm
from stenopool_api.uploads import INTERACTIVE_PRIORITY, is_form, receive_upload, submission_from_upload
from stenopool_api.waiting import follow_segments, start_or_join

_FORMATS: dict[str, FormatName] = {
    "txt": "text",
    "srt": "srt",
    "vtt": "vtt",
    "tsv": "tsv",
    "json": "verbose_json",
}
_ENOUGH_SPEECH_SECONDS = 30
_FORM = {"schema": {"type": "object", "required": ["audio_file"], "properties": {"audio_file": FILE}}}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": _FORM}}}
_TEXTS = {FORMATS[name].media_type.partition(";")[0]: {} for name in _FORMATS.values()}  # type: ignore[var-annotated]


class _Route(APIRoute):
    """Bazarr saves any reply as the subtitles, whatever its status. So an error for it has no body."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def without_error_body(request: Request) -> Response:
            try:
                return await handle(request)
            except StenopoolError as error:
                query = request.query_params
                if query.get("output") != "srt" or query.get("encode", "").lower() != "false":
                    raise
                cause = error_body(error).error.message.encode("ascii", "replace").decode()
                return Response(status_code=error.status, headers={"Stenopool-Error": cause})

        return without_error_body


router = APIRouter(tags=["whisper-asr-webservice"], route_class=_Route)


class _Upload(BaseModel):
    encode: bool = Field(True, description="False: the file is bare 16-bit mono samples at 16 kHz.")
    video_file: str | None = Field(None, max_length=4096, description="This names the job.")


class _Asr(_Upload):
    task: Literal["transcribe", "translate"] = "transcribe"
    language: str | None = None
    initial_prompt: str | None = None
    output: Literal["txt", "srt", "vtt", "tsv", "json"] = "txt"
    word_timestamps: bool = False
    diarize: bool = False


@dataclass(frozen=True)
class DetectedLanguage:
    detected_language: str
    language_code: str


@router.post("/asr", openapi_extra=_BODY, response_class=Response, responses={200: {"content": _TEXTS}})
async def transcribe(policy: PolicyDep, request: Request, query: Annotated[_Asr, Query()]) -> Response:
    """Wait for a recording's transcript. The request runs an ordinary job, whose id is `X-Request-Id`."""
    fields = query.model_dump(include={"task", "language"}) | {"prompt": query.initial_prompt or None}
    job_id = await _submit(policy, request, query, fields | {"speakers": "auto" if query.diarize else None})
    async for _ in _segments(policy, request, job_id):
        pass
    transcript = await to_thread.run_sync(policy.backend.ledger.job_queries.transcript, job_id)
    chosen, headers = FORMATS[_FORMATS[query.output]], {"X-Request-Id": job_id}
    if query.output == "json":
        return JSONResponse(
            await to_thread.run_sync(_as_whisper, transcript, query.word_timestamps), headers=headers
        )
    return Response(
        await to_thread.run_sync(chosen.content, transcript, Style()), 200, headers, chosen.media_type
    )


@router.post("/detect-language", openapi_extra=_BODY)
async def detect_language(
    policy: PolicyDep, request: Request, query: Annotated[_Upload, Query()]
) -> DetectedLanguage:
    """Name the language of a recording's first half minute of speech. With no speech, the code is `und`."""
    job_id = await _submit(policy, request, query, {"timestamps": "none"})
    seconds = Counter[str]()
    async with aclosing(_segments(policy, request, job_id)) as coming:
        async for segment in coming:
            seconds[segment.language] += round(segment.end - segment.start) or 1
            if seconds.total() >= _ENOUGH_SPEECH_SECONDS:
                break
    with suppress(Conflict):
        await to_thread.run_sync(policy.backend.ledger.jobs.cancel, job_id)
    code = max(seconds, key=seconds.__getitem__, default="und")
    return DetectedLanguage(NAMES.get(code, "unknown"), code)


async def _submit(policy: AdmissionPolicy, request: Request, query: _Upload, fields: dict[str, Any]) -> str:
    no_file = StenopoolError("invalid_form", "Send the recording as `audio_file` in a form.", "audio_file")

    def submit(job_id: str, form: MultipartForm) -> str:
        if form.file_name is None:
            raise no_file
        form.file_name = (query.video_file or "").replace("\\", "/").rpartition("/")[2] or form.file_name
        options = policy.options(fields, INTERACTIVE_PRIORITY)
        return start_or_join(
            policy.backend, submission_from_upload(policy, job_id, form, options, None), repeated=False
        )

    if not is_form(request):
        raise no_file
    await policy.check_queue_limit()
    header = b"" if query.encode else ENDLESS_HEADER
    return (await receive_upload(policy, request, submit, "audio_file", header))[0]


async def _segments(policy: AdmissionPolicy, request: Request, job_id: str) -> AsyncGenerator[Segment]:
    async with aclosing(follow_segments(policy.backend, job_id)) as coming:
        async for segments in coming:
            if await request.is_disconnected():
                raise ClientDisconnect
            for segment in segments:
                yield segment


def _as_whisper(transcript: Transcript, with_words: bool) -> dict[str, Any]:
    """Return the JSON of Whisper's own program, which has a language's code and each segment's words."""
    segments = verbose(transcript)["segments"]
    for shown, segment in zip(segments, transcript.segments, strict=True) if with_words else ():
        shown["words"] = [
            {n: getattr(w, n) for n in ("word", "start", "end", "probability")} for w in segment.words
        ]
    return {"text": transcript.text, "segments": segments, "language": transcript.language}
