"""Signing keys, and talking to devices over MQTT."""
