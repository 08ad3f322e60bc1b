"""Benchmarks of memtrace beside heaptrack. `make bench ARGS=--help` lists the flags."""
