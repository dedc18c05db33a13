"""This package gives times to the words of a script, by aligning them with the words that were heard."""
