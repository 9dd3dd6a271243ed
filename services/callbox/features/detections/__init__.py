"""Detections from model runs and imports. They are not ground truth until a person accepts them."""
