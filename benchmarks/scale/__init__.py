"""These benchmarks measure a fleet and its ledger under load, at size, and through faults."""
