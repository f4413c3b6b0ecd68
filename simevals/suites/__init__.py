"""Benchmark suites: many studies, pooled into one leaderboard."""
