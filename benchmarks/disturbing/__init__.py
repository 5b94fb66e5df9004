"""What gimbals and cameras do to a recording. Each disturbance draws its settings from the generator it is given."""
