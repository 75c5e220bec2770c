"""The `dcod` command: one module a verb."""
