"""Levels keep work away from workers that are too old for it, while a fleet is being upgraded.

Each release has a level, and a job or a batch carries the level of the release that accepted it. Its steps
are stored under a kind that includes the level, such as `prepare/3`. A worker asks only for the kinds of its
own level and of earlier ones, so it never applies its defaults to a job of a later release.
"""

from stenopool.errors import Unavailable
from stenopool.options import JobOptions

FIRST_LEVEL = 1
CURRENT_LEVEL = 3
_LAST_VERBATIM_LEVEL = 2


def check_level_is_known(level: int) -> None:
    """Refuse to read or change a later release's job, whose options may restrict that in unknown ways."""
    if level > CURRENT_LEVEL:
        raise Unavailable("server_outdated", "A later release than this process accepted the job.")


def with_defaults_of(level: int, options: JobOptions) -> JobOptions:
    """Return the options as a job's own level means them, so that its text is alike from every worker."""
    return options.model_copy(update={"verbatim": True}) if level <= _LAST_VERBATIM_LEVEL else options


def stored_kind(kind: str, level: int) -> str:
    return kind if level == FIRST_LEVEL else f"{kind}/{level}"


def stored_kinds(kind: str) -> list[str]:
    """Return every name under which a step of this kind may be stored for this release to run."""
    return [stored_kind(kind, level) for level in range(FIRST_LEVEL, CURRENT_LEVEL + 1)]


def parse_kind(stored: str) -> tuple[str, int]:
    """Split a stored kind into the kind's own name and the level."""
    kind, _, level = stored.partition("/")
    return kind, int(level or FIRST_LEVEL)
