"""Measurements of speed and accuracy, beside the alternatives."""
