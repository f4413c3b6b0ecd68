"""A table as an episode."""
