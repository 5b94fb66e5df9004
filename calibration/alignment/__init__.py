"""Finds the mapping between a visible and a thermal camera, from their pictures or from matched points."""
