"""The parts of scripts/benchmark.py. Each module has `lines()`."""
