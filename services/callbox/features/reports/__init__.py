"""Activity counts, occupancy tables and detection exports."""
