"""This package is the REST API. It writes jobs to the ledger and reads results from it, and runs no model."""
