"""OpenAI's audio API, as its official client sends and parses it, on ordinary jobs."""
