"""What is known of the video as a whole, worked out once a frame for all targets."""
