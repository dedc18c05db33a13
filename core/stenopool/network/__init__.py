"""This package checks the addresses that users give, and makes requests to them."""
