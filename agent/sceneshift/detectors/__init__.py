"""Frame in, scored boxes out."""
