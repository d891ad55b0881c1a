"""Linear methods that several tasks share."""
