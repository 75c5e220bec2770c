"""What the window knows, with no widgets."""
