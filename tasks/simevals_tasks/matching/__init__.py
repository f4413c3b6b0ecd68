"""Matching a query to one of a few documents."""
