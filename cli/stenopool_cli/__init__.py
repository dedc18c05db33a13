"""The `stenopool` command, which wires the other packages together."""
