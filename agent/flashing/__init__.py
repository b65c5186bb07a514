"""Changing the artifact of a device in the field, and changing it back."""
