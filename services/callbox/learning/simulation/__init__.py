"""Replay active learning on labelled vectors, and measure how many labels each strategy saves."""
