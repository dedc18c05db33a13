"""This module passes the models' tokenizers from the workers to the API, which has no model files."""

import sqlalchemy as sa

from stenopool.ledger.database import Database
from stenopool.ledger.schema import tokenizers


class Tokenizers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, model: str, definition: str) -> None:
        outdated = tokenizers.delete().where(
            tokenizers.c.model == model, tokenizers.c.definition != definition
        )
        with self._database.writing() as tx:
            tx.sql.execute(outdated)
            self._database.insert_missing(tx, tokenizers, [{"model": model, "definition": definition}])

    def definition(self, model: str) -> str | None:
        """Return the model's tokenizer as JSON, if a worker has ever loaded that model."""
        with self._database.reading() as sql:
            found: str | None = sql.scalar(
                sa.select(tokenizers.c.definition).where(tokenizers.c.model == model)
            )
        return found
