"""The kinds of thing that an arm can show."""
