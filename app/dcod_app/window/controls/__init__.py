"""One controller for each thing that the operator does. They join panels, state and workers."""
