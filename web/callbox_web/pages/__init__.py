"""Pages and fragments, named after the features. Every module here has a `router`."""
