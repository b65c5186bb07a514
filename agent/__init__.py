"""What runs on the device. Internal: only the commands, config, messages and file formats are public."""
