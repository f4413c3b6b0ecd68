"""The parts of `fit_participants.py`."""
