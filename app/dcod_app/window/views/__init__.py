"""Images that share pan, zoom and cursor, with their scale bars, colour bars and marks."""
