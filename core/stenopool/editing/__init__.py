"""This package works out what edits do, for a job in the ledger and for a saved transcript alike."""
