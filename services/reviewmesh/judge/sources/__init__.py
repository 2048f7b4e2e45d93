"""Cited sources: fetched behind a guard, read as text, and compared with claims by code alone."""
