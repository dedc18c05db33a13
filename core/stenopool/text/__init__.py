"""This package turns the results of windows into the text of a transcript."""
