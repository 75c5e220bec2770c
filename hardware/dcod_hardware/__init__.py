"""Cameras, stages and lights, the simulated rig, sequences and the server."""
