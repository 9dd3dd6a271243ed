"""Batches, change tracking, undo and revert."""
