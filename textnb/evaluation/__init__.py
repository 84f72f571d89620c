"""Metrics, comparison, audit and curves."""
