"""This package reads the ledger for users and operators, and changes nothing."""
