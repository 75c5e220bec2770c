"""The controls of the stage and the light, and the dialogs of sequences."""
