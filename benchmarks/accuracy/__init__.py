"""These benchmarks measure errors in words, speakers and redaction."""
