"""Frame-level features."""
