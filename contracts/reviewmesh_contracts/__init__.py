"""The events that cross the bus and the subjects that carry them. Depends on msgspec alone."""
