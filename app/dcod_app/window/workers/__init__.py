"""Everything that takes time, on threads of its own."""
