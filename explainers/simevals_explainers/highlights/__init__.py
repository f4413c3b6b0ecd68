"""Highlighters made for matching tasks."""
