"""This package is the model `best`: several engines hear each window, and vote on its words."""
