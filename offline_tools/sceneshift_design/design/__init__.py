"""From recordings to an artifact: scenarios, thresholds and the table."""
