"""Tabular LIME."""
