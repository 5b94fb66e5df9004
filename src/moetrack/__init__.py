"""RGB and thermal tracking with MoETrack."""
