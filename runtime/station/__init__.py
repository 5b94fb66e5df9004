"""Operating a tracker: the orders that start and stop it, and the page and the MAVLink camera that give them."""
