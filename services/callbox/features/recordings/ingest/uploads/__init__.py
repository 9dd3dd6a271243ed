"""Single, batch and resumable uploads."""
