"""Flashing, trials and rollbacks, at the device or over MQTT."""
