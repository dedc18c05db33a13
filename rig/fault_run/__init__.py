"""This package takes jobs through seeded faults on a real fleet, and compares them with a calm run."""
