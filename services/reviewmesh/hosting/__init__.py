"""The three ways to run a mesh: embedded in a command, supervised by `up`, or one service at a time."""
