"""Whether a camera's pictures still show the scene that they should. `docs/camera-health.md` has the rules."""
