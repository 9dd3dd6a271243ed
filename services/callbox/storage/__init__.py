"""Persistent storage: the database, the blob store, backups and caches."""
