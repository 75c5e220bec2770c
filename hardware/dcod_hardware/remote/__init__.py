"""A rig on another computer: the server, its client, and the messages between them."""
