"""The most similar training cases: one file for each sort of case."""
