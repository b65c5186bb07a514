"""Whether an artifact is better than another on some footage, in three plain sentences."""
