"""Whole studies from one file: a corpus, a grid of models, their evaluations and a report."""
