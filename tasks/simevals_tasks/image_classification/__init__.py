"""Deciding what an image shows, with a classifier's help."""
