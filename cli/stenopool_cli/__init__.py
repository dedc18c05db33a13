"""This package is the `stenopool` command, which wires the other packages together."""
