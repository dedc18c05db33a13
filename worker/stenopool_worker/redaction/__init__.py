"""This package finds the words that a job redacts, and puts placeholders in their place."""
