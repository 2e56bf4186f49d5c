"""Compares raw output, rtk and cavefilter. Start it with `benchmarks/run`."""
