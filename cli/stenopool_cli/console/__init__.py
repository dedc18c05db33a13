"""This package handles the terminal: flags, messages, progress bars and the log."""
