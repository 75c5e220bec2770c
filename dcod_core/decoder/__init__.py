"""The paper's deep decoder, and the fit that `dcod` and `physennet` share."""
