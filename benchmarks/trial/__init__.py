"""The billed trial that `benchmarks/live` runs."""
