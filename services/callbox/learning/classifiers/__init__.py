"""Per-label linear classifiers on embeddings."""
