"""Import tables of annotations or detections, as one batch that can be undone."""
