"""Counterfactual reasoning about a model."""
