"""A project's labels: lookup, renaming, merging and aliases."""
