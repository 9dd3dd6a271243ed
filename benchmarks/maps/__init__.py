"""The data, the protocol and the scores of the map's benchmarks."""
