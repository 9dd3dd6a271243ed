"""Materialized per-recording aggregates, and the recording index that they are built on."""
