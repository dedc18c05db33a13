"""This package holds the interface of an engine, and a folder for each model family."""
