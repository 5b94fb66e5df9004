"""Data sets, protocols, scores and reports."""
