"""Models and numerical algorithms, independent of the database and HTTP."""
