"""The learned 2-D map. Only `optimizer` and `vae` import JAX."""
