"""This module lists a file's audio tracks, and chooses those to transcribe."""

from collections.abc import Sequence
from dataclasses import replace

from av.container import InputContainer
from av.stream import Disposition

from stenopool.errors import StenopoolError, printable
from stenopool.models.languages import language_of_tag
from stenopool.segments import Track

_MAX_TITLE_LENGTH = 100
_MAX_LISTED = 16


def default_track(container: InputContainer) -> int:
    """Return the number of the track that a player would play."""
    tracks = container.streams.audio
    if not tracks:
        raise StenopoolError("no_audio_track", "The file has no audio track.")
    return next((n for n, track in enumerate(tracks) if track.disposition & Disposition.default), 0)


def choose_tracks(container: InputContainer, wanted: int | str | None, language: str | None) -> list[Track]:
    """Return all the file's tracks, with those marked that the options `track` and `language` choose."""
    default, tracks = default_track(container), _listed(container)
    # Of several tracks in one language, the default one comes first.
    ranked = sorted(tracks, key=lambda track: track.number != default)
    if wanted == "all":
        chosen = tracks
    elif wanted is None:
        chosen = [track for track in ranked if language and track.language == language][:1] or ranked[:1]
    else:
        chosen = [track for track in ranked if wanted in (track.number, track.language)][:1]
    if not chosen:
        message = f"The file has no audio track {wanted}. It has {_summary(tracks)}."
        raise StenopoolError("no_such_track", message, "track")
    return [replace(track, transcribed=track in chosen) for track in tracks]


def describe(track: Track) -> str:
    """Return the track's number with its language and its title, such as `track 1 (de, Commentary)`."""
    details = ", ".join(filter(None, [track.language, track.title]))
    return f"track {track.number} ({details})" if details else f"track {track.number}"


def _listed(container: InputContainer) -> list[Track]:
    return [
        Track(
            number,
            language_of_tag(stream.language or ""),
            printable(stream.metadata.get("title", ""))[:_MAX_TITLE_LENGTH] or None,
            transcribed=False,
        )
        for number, stream in enumerate(container.streams.audio)
    ]


def _summary(tracks: Sequence[Track]) -> str:
    rest = [f"{len(tracks) - _MAX_LISTED} more"] if len(tracks) > _MAX_LISTED else []
    return ", ".join([*map(describe, tracks[:_MAX_LISTED]), *rest])
