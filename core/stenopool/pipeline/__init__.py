"""This package defines the kinds of step, what passes between them, and how workers hear of them."""
