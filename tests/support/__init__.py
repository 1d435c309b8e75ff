"""What the tests and the fuzzer share."""
