"""This package finds out who is calling, and decides what they may ask for."""
