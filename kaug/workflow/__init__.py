"""Whole jobs: each stage keyed by its inputs, resumable, and published only when complete."""
