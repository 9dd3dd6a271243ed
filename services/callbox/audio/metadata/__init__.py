"""A recording's start time, coordinates and device, from its headers and its file name."""
