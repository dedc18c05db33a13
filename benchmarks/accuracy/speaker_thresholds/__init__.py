"""Set the thresholds of speakers on one half of the recordings, and report them on the other half."""
