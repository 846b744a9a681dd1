"""The look-ups that the unit of work cannot express."""
