"""The models of a table: categories, numbers, and columns that depend on each other."""
