"""Assignments, progress, the annotation guide and the audit log."""
