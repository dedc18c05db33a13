"""This package finds who speaks when in each window, and then who is who in the whole recording."""
