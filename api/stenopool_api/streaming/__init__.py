"""This package sends replies piece by piece: the events of running jobs, and large bodies."""
