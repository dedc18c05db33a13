"""Many rows in one statement. Postgres plans each row of an `executemany` anew, unless it may prepare it."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from stenopool.ledger.schema import Json


class BulkInsert:
    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self._encoded = {column.name: column.type for column in table.c if isinstance(column.type, Json)}
        records = f"json_populate_recordset(NULL::{table.name}, CAST(:rows AS json))"
        self._from_json = sa.text(f"INSERT INTO {table.name} SELECT * FROM {records}")

    def __call__(self, sql: sa.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """Each row has every column."""
        if sql.dialect.name == "sqlite":
            sql.execute(self._table.insert(), rows)
            return
        flat = [
            {**row, **{n: kind.process_bind_param(row[n], sql.dialect) for n, kind in self._encoded.items()}}
            for row in rows
        ]
        sql.execute(self._from_json, {"rows": to_json(flat, inf_nan_mode="strings").decode()})
