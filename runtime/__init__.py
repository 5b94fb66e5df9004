"""The tracker, its back ends, pictures in and results out. Never imports PyTorch."""
