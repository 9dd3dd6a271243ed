"""From scores to detections, their precision, and their counts in time."""
