"""Embedders turn each window of a recording into a vector."""
