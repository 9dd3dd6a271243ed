"""Adjudication pages."""
