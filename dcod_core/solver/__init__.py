"""The solver behind the `fast` method. docs/fast.md explains it."""
