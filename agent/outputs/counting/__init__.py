"""From tracks to events, zone and line counts, and stored buckets."""
