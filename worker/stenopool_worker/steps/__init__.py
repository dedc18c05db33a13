"""What a worker does with a claim, for each kind of step."""
