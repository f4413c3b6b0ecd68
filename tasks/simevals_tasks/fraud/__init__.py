"""Fraud review."""
