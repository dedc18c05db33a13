"""This package runs steps: the worker, its timers, and the two drivers that give it threads."""
