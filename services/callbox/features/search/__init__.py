"""Similarity search over a project's windows, and the answers given in clip grids."""
