"""This package carries out `stenopool benchmark`, which measures models on this machine."""
