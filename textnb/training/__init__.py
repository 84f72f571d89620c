"""Training with unlabelled documents, and on a cluster."""
