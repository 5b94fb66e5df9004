"""A generated aerial scene, for the demo and for checks that need pictures but no data set."""
