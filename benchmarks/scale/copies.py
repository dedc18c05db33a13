"""This module multiplies a ledger's jobs by SQL, which is far quicker than making each."""

import psycopg
import sqlalchemy as sa


def copy_jobs(
    database: psycopg.Connection, copies: int, tables: dict[sa.Table, str], leaving_out: str = ""
) -> None:
    """Copy the rows of these tables, each given with its column of job ids. The copies sort as newer."""
    for table, job_column in tables.items():
        names = [column.name for column in table.c if column is not table.autoincrement_column]
        changed = {
            job_column: f"'job_1' || lpad(to_hex(n), 7, '0') || right({job_column}, 22)",
            "number": "number + n * (SELECT max(number) FROM entries)",
        }
        values = ", ".join(changed.get(name, f'"{name}"') for name in names)
        listed = ", ".join(f'"{name}"' for name in names)
        database.execute(
            f"INSERT INTO {table.name} ({listed}) SELECT {values} "
            f"FROM generate_series(1, {copies}) AS n, {table.name} WHERE {job_column} != %s",
            [leaving_out],
        )
