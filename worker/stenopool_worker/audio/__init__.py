"""This package turns a media file into windows of speech."""
