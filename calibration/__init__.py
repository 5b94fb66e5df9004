"""INT8 scales, measured on what the tracker sees in recordings. Needs no PyTorch."""
