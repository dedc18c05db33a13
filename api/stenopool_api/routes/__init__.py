"""This package holds the routes of Stenopool's own REST API."""
