"""This package scores transcripts against references, for `stenopool evaluate`."""
