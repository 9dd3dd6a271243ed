"""The project map page."""
