"""Replays on a virtual clock, and their scores."""
