"""Readers that turn what a check produced into outcomes. They open no file and start no process."""
