"""This package changes jobs, for their users and for the steps that work on them."""
