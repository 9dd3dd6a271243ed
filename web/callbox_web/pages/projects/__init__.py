"""The project list, overview and settings pages."""
