"""Labelling in a browser while the model learns."""
