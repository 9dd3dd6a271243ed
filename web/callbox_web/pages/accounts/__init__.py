"""Login, account and invitation pages."""
