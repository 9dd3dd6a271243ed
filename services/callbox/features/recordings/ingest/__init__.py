"""Add recordings to a project, by upload or by scanning a directory on the server."""
