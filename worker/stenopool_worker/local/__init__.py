"""This package transcribes in the caller's own process, for the command and for `stenopool.transcribe`."""
