"""The tracker's decisions. They work on small values, know no network, and are the same on every back end."""
