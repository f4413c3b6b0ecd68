"""Explaining a classifier of single texts."""
