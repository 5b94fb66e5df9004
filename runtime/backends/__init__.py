"""Executes what the tracker decides: a device runs the kernels, and a network runs between them."""
