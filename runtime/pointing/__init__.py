"""Keeps a camera on its target: the line of sight, and the angles to ask a gimbal for."""
