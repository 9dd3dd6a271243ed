"""Search, detection and validation."""
