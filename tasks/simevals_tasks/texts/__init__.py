"""Deciding on single texts."""
