"""Advice on what to change."""
