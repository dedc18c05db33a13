"""This package describes the model families as data, so that the API needs no model runtime."""
