"""Tables, texts and images: reading cases and adapting their models."""
