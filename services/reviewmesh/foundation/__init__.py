"""What the services share. Nothing here knows of any one service."""
