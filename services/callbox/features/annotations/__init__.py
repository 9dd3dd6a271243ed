"""Labelling records (annotations, reviews and decisions), their history and their resolution."""
