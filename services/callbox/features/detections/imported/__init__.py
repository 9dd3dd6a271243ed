"""Detections imported from other models' result tables."""
