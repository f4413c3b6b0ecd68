"""Plots of the output against each feature."""
