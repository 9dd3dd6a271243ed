"""Boxes that a model proposes, and their acceptance or rejection."""
