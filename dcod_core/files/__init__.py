"""Reading images, and keeping results and experiments."""
