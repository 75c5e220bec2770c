"""A microscope in software, whose slide is known exactly."""
