"""A seeded renderer of synthetic harbour scenes, for the demo and the tests."""
