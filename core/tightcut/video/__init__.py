"""Video analysis, and the choice of the frames and cameras that an output shows."""
