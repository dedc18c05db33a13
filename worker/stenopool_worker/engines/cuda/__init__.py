"""This package finds NVIDIA's cards, checks that the runtimes can use them, and manages their memory."""
