"""All that differs between one task and another."""
