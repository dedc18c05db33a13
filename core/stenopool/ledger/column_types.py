"""These column types behave alike on Postgres and SQLite."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter


class Json(sa.TypeDecorator[Any]):
    """This type stores a typed value as JSON text, since JSONB would refuse the NUL that users may send.

    Two releases share a ledger during an upgrade. So fields that this release does not know are passed
    over, and settings that are at their default are not written, since 0.1.0 refuses unknown ones.
    """

    impl = sa.Text
    cache_ok = True

    def __init__(self, shape: Any) -> None:
        super().__init__()
        self.shape = shape
        self._adapter = TypeAdapter(shape)

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        if value is None:
            return None
        return self._adapter.dump_json(
            value, by_alias=True, exclude_defaults=isinstance(value, BaseModel)
        ).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else self._adapter.validate_json(value, extra="ignore")


class UtcDateTime(sa.TypeDecorator[datetime]):
    """This type gives every time in UTC. SQLite would otherwise forget the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))
