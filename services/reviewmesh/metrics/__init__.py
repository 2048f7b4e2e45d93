"""The metrics process: it reads the log and the state of the mesh, and writes nothing but its heartbeat."""
