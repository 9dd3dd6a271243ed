"""Service operations: job management, maintenance and the daily clean-up."""
