"""The `callbox` command line."""
