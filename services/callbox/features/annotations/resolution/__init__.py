"""Label states and author opinions: the single source for pages, counts, exports, reports and training."""
