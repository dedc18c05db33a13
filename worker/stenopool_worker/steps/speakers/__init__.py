"""This package holds the work of a job with speakers: its diarize step and its pass of finalize."""
