"""Scores side by side: in the terminal, as JSON, and as one HTML page."""
