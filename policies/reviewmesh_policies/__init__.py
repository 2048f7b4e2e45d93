"""Policies, hazard rules, prompts and prices: data with versions."""
