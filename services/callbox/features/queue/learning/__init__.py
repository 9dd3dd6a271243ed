"""Label quality estimates, and replays of selection strategies on a project."""
