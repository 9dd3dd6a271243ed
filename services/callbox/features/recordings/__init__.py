"""Recordings: their metadata, selection and audio access, with ingest and sites."""
