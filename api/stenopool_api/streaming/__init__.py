"""This package follows running jobs for the requests that wait on them."""
