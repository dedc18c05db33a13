"""This package offers OpenAI's audio API on ordinary jobs, as the official client sends and parses it."""
