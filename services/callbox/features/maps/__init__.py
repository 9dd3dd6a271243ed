"""The 2-D latent map of a project's audio, and lasso annotation on it."""
