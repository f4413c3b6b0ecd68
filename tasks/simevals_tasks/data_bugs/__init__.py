"""Finding bugs in training data."""
