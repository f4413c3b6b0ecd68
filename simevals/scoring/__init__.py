"""From held-out predictions to intervals and verdicts."""
