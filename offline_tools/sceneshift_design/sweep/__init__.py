"""Runs every combo on every frame, once."""
