"""Points, regions of interest, crops, rotations and cameras."""
