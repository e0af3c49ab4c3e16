"""Lists, counts and sums of many effects, within what the viewer may see."""
