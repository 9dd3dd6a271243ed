"""Find, probe, decode and read audio files."""
