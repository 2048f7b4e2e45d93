"""The auditor: reads every event and seals it into a signed hash chain."""
