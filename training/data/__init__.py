"""Makes training samples: scenes are shot three times, then degraded as cameras degrade them."""
