"""Predicting what a model will say."""
