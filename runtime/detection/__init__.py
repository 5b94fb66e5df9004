"""Detectors: what they are given, what they find, and what that does to the tracks."""
