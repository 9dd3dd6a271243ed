"""The active learning queue: clip selection, leases and answers."""
