"""Keeping finished work by its content, without pickles."""
