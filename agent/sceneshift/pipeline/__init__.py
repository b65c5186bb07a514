"""From frames to tracks, with no thread, socket, file or loaded network."""
