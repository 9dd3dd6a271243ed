"""Projects, their access control, members, change events and model versions."""
