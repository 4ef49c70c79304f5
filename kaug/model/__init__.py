"""Vectors with their keys: queries, the store, and other tools' formats."""
