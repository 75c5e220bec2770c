"""Icons and rig profiles."""
