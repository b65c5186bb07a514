"""The config file, and the settings that it gives each part."""
