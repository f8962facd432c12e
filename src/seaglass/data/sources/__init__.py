"""From what the user names as DATA to files on this machine."""
