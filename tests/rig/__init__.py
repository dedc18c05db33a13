"""Real servers, processes and recordings, for the tests and the benchmarks. Everything binds loopback."""
