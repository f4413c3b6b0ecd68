"""Results and their folders."""
