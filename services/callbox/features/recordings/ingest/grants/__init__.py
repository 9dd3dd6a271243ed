"""Which project may read which directory on the server."""
