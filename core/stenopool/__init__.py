"""Stenopool's core: what the API, the workers and the command have in common."""
