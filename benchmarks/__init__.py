"""`make bench`: every speed, memory and accuracy target, measured on this machine."""
