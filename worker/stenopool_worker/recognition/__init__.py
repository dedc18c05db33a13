"""This package checks and repairs what an engine returns, in the same way for every engine."""
