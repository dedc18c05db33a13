"""This package reads the bodies of requests, within limits."""
