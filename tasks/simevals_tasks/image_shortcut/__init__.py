"""Shortcuts in image classifiers."""
