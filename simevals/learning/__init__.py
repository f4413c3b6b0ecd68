"""Training agents and collecting their held-out predictions."""
