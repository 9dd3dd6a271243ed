"""The available embedders. The web process imports this module, so it loads none of them."""

from typing import Literal

EmbedderName = Literal["birdnet", "spectral"]

DIMENSIONS: dict[EmbedderName, int] = {"birdnet": 1024, "spectral": 912}
TITLES: dict[EmbedderName, str] = {"birdnet": "BirdNET 2.4", "spectral": "Spectral features"}
DESCRIPTIONS: dict[EmbedderName, str] = {
    "birdnet": "Learns from the fewest labels. Needs a 77 MB download, and is for non-commercial use only.",
    "spectral": "Needs no download and is free for any use, but takes more labels to tell similar calls apart.",
}
# The highest input frequency of each embedder, at normal speed.
HIGHEST_HZ: dict[EmbedderName, int] = {"birdnet": 15_000, "spectral": 15_000}
