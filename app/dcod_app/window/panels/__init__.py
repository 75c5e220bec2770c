"""The parts of the main window. They show state and emit wishes; they start no work."""
