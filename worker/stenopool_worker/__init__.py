"""Stenopool's workers: the steps, the two drivers that run them, the audio code and the engine."""
