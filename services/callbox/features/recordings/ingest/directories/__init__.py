"""Registered directories, whose recordings are read in place."""
