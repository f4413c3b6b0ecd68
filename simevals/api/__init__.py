"""Running studies and explainers from Python."""
