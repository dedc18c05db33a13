"""This package measures the product's speed, memory, accuracy and behaviour under faults."""
