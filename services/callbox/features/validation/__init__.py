"""Estimate a detector's precision from a stratified sample, and save thresholds."""
