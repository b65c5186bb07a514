"""Trains ACF and LDCF."""
