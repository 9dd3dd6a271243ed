"""Inter-annotator agreement, and the queue of disagreements that reviewers decide."""
