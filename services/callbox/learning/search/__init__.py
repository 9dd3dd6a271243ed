"""Rank a pool of windows by their similarity to a query sound."""
