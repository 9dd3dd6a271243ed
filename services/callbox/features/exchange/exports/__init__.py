"""Export annotations, reviews, windows, clips and embeddings."""
