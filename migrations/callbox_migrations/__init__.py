"""Alembic migrations, found through importlib.resources."""
