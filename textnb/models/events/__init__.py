"""The textbook models of text. Each file is one formula."""
