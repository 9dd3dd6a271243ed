"""Removal and restoration of labels, according to the records that use them."""
