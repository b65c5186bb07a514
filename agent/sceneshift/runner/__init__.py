"""The one owner of the loaded networks, the back end and the CPU budget."""
