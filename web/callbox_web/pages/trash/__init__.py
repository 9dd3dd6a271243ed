"""Trash pages."""
