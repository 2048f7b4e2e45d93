"""The judge: scores the result of a task and checks the sources that it cites."""
