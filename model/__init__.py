"""The network in PyTorch, its weights files and the importers of released checkpoints."""
