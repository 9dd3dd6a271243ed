"""Box proposals. Only `detector_training` imports JAX."""
