"""Model folders: their manifest, their probe, and where built engines are kept."""
