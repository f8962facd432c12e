"""What every HTML page shares: its frame, its style and its embedded pictures."""
