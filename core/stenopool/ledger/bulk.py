"""This module sends many rows in one statement, since Postgres plans each row of an `executemany` anew."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from stenopool.ledger.column_types import Json


def rows_of(sql: sa.Connection, values: Sequence[str]) -> sa.ColumnElement[str]:
    """Return a column with these values, which are sent as one parameter."""
    text = sa.literal(to_json(values).decode(), sa.Text)
    if sql.dialect.name == "sqlite":
        return sa.func.json_each(text).table_valued("value").c.value
    return sa.func.json_array_elements_text(sa.cast(text, sa.JSON)).table_valued("value").c.value


class BulkInsert:
    def __init__(self, table: sa.Table) -> None:
        self._table = table
        self._encoded = {column.key: column.type for column in table.c if isinstance(column.type, Json)}

    def __call__(self, sql: sa.Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """Insert the rows, which must all have the same columns."""
        if not rows:
            return
        if sql.dialect.name == "sqlite":
            sql.execute(self._table.insert(), rows)
            return
        keys = list(rows[0])
        column_names = [self._table.c[key].name for key in keys]
        encoded = {key: kind for key, kind in self._encoded.items() if key in keys}
        flat = [
            {
                name: encoded[key].process_bind_param(row[key], sql.dialect) if key in encoded else row[key]
                for key, name in zip(keys, column_names, strict=True)
            }
            for row in rows
        ]
        table, names = self._table.name, ", ".join(f'"{name}"' for name in column_names)
        records = f"json_populate_recordset(NULL::{table}, CAST(:rows AS json))"
        statement = sa.text(f"INSERT INTO {table} ({names}) SELECT {names} FROM {records}")
        sql.execute(statement, {"rows": to_json(flat, inf_nan_mode="strings").decode()})
