"""The router: reads each change, keeps its case and alone writes its verdict."""
