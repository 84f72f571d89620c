"""Rows of categories, numbers and text to what a model reads."""
