"""This package holds the work of a job that redacts: its pass of finalize and its silence step."""
