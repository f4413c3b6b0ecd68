"""The report of a run, and the drawings that it shares with a human study."""
