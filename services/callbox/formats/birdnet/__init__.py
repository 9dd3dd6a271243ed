"""BirdNET-Analyzer's result tables and training directories."""
