"""Soft deletion, restoration and purging of projects and recordings, which the API calls the bin."""
