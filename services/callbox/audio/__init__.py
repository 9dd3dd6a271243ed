"""Read, render, play and measure audio. Nothing here uses the database."""
