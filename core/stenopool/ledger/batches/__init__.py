"""This package changes batches, and keeps their counts equal to their jobs."""
