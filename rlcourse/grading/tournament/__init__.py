"""Playing saved agents against each other: `rlcourse tournament`."""
