"""Words, sentences, encoders and affinities."""
