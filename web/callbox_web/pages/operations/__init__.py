"""The jobs page and the health checks."""
