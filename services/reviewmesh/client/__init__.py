"""The ways to reach a mesh: attach to one or start one, then submit and wait."""
