"""The rows of the benchmark, a module for each family."""
