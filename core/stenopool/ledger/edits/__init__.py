"""This package applies edits to transcripts, and reads any of their revisions."""
