"""Reading tables and deciding what their rows and columns are."""
