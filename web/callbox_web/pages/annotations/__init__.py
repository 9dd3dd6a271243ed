"""Annotation workspace pages."""
