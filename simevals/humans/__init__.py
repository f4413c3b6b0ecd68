"""The study with people: planning it, exporting it and reading its responses."""
