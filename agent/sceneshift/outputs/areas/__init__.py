"""The occupancy of the [[areas]]: kept across cameras and restarts, and published."""
