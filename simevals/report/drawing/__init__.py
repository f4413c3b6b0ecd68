"""What a person sees. Each kind of panel becomes cards of a few plain blocks, which HTML and PNG both paint."""
