checks:
  tests: {run: python3 -m unittest}
