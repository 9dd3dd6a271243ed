"""`callbox simulate` and `callbox study`, and their input readers."""
