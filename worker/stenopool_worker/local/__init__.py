"""This package runs and follows jobs for the command and for `stenopool.transcribe`."""
