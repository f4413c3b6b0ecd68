"""A language model that takes the study as a participant would."""
