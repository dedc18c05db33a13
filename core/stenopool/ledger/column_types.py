"""These column types behave alike on Postgres and SQLite."""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, TypeAdapter, ValidationError


class Json(sa.TypeDecorator[Any]):
    """This type stores a typed value as JSON text, since JSONB would refuse the NUL that users may send.

    Two releases share a ledger during an upgrade, so fields that this release does not know are passed over.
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


class StoredOptions(Json):
    """This type also passes over an option with a value that only a later release knows.

    Such a job is never run or served by this release, but it must not break a list that it stands in.
    """

    cache_ok = True

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        try:
            return super().process_result_value(value, dialect)
        except ValidationError as invalid:
            unknown = {error["loc"][0] for error in invalid.errors() if error["loc"]}
            known = {
                name: its for name, its in json.loads(value or "").items() if unknown and name not in unknown
            }
            return super().process_result_value(json.dumps(known), dialect)


class UtcDateTime(sa.TypeDecorator[datetime]):
    """This type gives every time in UTC. SQLite would otherwise forget the zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))
