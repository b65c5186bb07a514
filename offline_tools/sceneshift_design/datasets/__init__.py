"""Footage with labels."""
