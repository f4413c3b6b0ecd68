"""Simulated participants. docs/participants.md describes the model."""
