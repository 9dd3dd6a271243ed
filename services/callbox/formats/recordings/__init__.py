"""Match a file's records to recordings, and clamp them to their bounds."""
