"""This package keeps the search index, and answers queries from it."""
