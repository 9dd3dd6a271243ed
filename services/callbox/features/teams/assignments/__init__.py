"""Recording assignments, queue shares and progress."""
