"""Camera drivers. Each is a Sensor, which a ThreadedCamera turns into a Camera."""
