"""Training of the map's models: scheduling, data loading and jobs."""
