"""From tracks to people in view, zone visits and line crossings."""
