"""How fast, and in how much memory, recordings become vectors. See docs/benchmarks/embedding.md."""
