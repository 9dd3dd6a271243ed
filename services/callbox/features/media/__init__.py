"""Spectrograms, tiles, playback and measurements of a recording, with their caches."""
