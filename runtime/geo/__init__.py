"""From pixels to the map: the camera's pose, the ray to the ground, and each target's position and velocity."""
