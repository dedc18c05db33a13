"""This module finds a column's distinct values with one seek for each, where DISTINCT would read all rows."""

import sqlalchemy as sa


def distinct_values(
    column: sa.ColumnElement[str], *conditions: sa.ColumnElement[bool]
) -> sa.ColumnElement[str]:
    """Return a column with the values and a last NULL. An index must lead with the conditions' columns."""
    first = sa.select(column).where(*conditions).order_by(column).limit(1)
    found = sa.select(first.scalar_subquery().label("value")).cte(recursive=True)
    following = first.where(column > found.c.value).correlate(found).scalar_subquery()
    return found.union_all(sa.select(following).where(found.c.value.is_not(None))).c.value
