"""The Whisper engine: arrays and options in, words out."""
