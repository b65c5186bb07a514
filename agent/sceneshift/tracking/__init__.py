"""Detections in, people with lasting ids out."""
