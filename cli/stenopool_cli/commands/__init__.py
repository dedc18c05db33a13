"""This package defines the commands with their flags and their help."""
