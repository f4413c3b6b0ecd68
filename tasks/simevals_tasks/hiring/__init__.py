"""Hiring with a model, and auditing such a model."""
