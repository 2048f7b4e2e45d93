"""The way in for programs: find the mesh, submit work and wait for its outcome."""
