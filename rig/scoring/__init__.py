"""This package scores transcripts against references: their words, their speakers and their secrets."""
