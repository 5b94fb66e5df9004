"""Every decision about a target. Tracks ask for searches and are handed candidates; they never call the network."""
