"""The verifier: runs the trusted checks on base plus diff. It never holds a model key."""
