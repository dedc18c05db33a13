"""Feature levels keep work away from workers that are too old for it, while a fleet is being upgraded.

Release 0.1.0 is level 1, and a release that adds options raises the level. A job has the highest level
among the options that it uses. Its steps are stored under a kind that includes the level, such as
`prepare/2`, and a worker asks only for the kinds of the levels that it knows.
"""

from collections.abc import Callable
from dataclasses import dataclass

from stenopool.models.families import WHISPER, family_of
from stenopool.options import JobOptions
from stenopool.settings import AUTO

FIRST_LEVEL = 1
CURRENT_LEVEL = 2
EDITED_LEVEL = 2  # An edit raises its job to this, since an older worker would export it unedited.
FURTHER_EXPORTS_LEVEL = 2  # An older worker would export only to the job's own output.
_FIRST_FORMATS = {"json", "text", "srt", "vtt", "tsv", "verbose_json"}


@dataclass(frozen=True)
class Feature:
    """A feature is an option, or a value of an option, that release 0.1.0 does not know."""

    option: str
    level: int
    is_used: Callable[[JobOptions], bool]


FEATURES = [
    Feature("track", 2, lambda options: options.track is not None),
    Feature(
        "model", 2, lambda o: o.model is not None and (o.model == AUTO or family_of(o.model) is not WHISPER)
    ),
    Feature("speakers", 2, lambda options: options.speakers is not None),
    Feature("known_speakers", 2, lambda options: bool(options.known_speakers)),
    Feature("channel_names", 2, lambda options: bool(options.channel_names)),
    Feature("redact", 2, lambda options: bool(options.redact)),
    Feature("redact_terms", 2, lambda options: bool(options.redact_terms)),
    Feature("spelling", 2, lambda options: bool(options.spelling)),
    Feature("output.redacted_audio", 2, lambda o: bool(o.output and o.output.redacted_audio)),
    Feature("output.formats", 2, lambda o: bool(o.output and set(o.output.formats) - _FIRST_FORMATS)),
    Feature("output.show_times", 2, lambda o: bool(o.output and o.output.show_times)),
    Feature("output.highlight_words", 2, lambda o: bool(o.output and o.output.highlight_words)),
    Feature("output.timecode_offset", 2, lambda o: bool(o.output and o.output.timecode_offset)),
    Feature("start", 2, lambda options: options.start > 0),
    Feature("end", 2, lambda options: options.end is not None),
    Feature("grammar", 2, lambda options: options.grammar is not None),
    Feature("decoding.suppress_regex", 2, lambda options: options.decoding.suppress_regex is not None),
]


def features_used(options: JobOptions) -> list[Feature]:
    return [feature for feature in FEATURES if feature.is_used(options)]


def feature_level(options: JobOptions, default_model: str | None = None) -> int:
    """Return the lowest level of worker that can honour these options."""
    options = options.model_copy(update={"model": options.model or default_model})
    return max((feature.level for feature in features_used(options)), default=FIRST_LEVEL)


def without_features(options: JobOptions) -> JobOptions:
    """Return options that every release can read, with the default in place of each later feature."""
    defaults, names = JobOptions(), (feature.option.partition(".")[0] for feature in features_used(options))
    return options.model_copy(update={name: getattr(defaults, name) for name in names})


def stored_kind(kind: str, level: int) -> str:
    return kind if level == FIRST_LEVEL else f"{kind}/{level}"


def stored_kinds(kind: str) -> list[str]:
    """Return every name under which a step of this kind may be stored for this release to run."""
    return [stored_kind(kind, level) for level in range(FIRST_LEVEL, CURRENT_LEVEL + 1)]


def parse_kind(stored: str) -> tuple[str, int]:
    """Split a stored kind into the kind's own name and the level."""
    kind, _, level = stored.partition("/")
    return kind, int(level or FIRST_LEVEL)
