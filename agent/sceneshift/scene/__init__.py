"""What the video looks like, and which known scenario that resembles."""
