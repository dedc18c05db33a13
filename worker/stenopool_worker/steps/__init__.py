"""What each role does with a claim."""
