"""This package keeps the queue of steps: which is next, who holds it, and for how long."""
