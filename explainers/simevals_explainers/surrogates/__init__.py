"""Small models fitted to the model's outputs, which people apply to a case themselves."""
