"""LIME for tables and text."""
