"""This package carries out `stenopool transcribe`, on this machine or on a server."""
