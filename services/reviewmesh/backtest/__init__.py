"""Experiments on the routing: over git history, over the recorded past, and on planted defects."""
