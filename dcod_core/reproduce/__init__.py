"""The DCOD paper's experiments, redrawn as figures and tables."""
