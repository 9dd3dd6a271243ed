"""Spectra, automatic contrast, spectrogram images and tiles."""
