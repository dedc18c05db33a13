"""This package turns what users type or send into the values of options."""
