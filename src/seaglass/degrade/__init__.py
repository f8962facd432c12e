"""Seeded imitations of blur, weather and sensor faults, at five severities each."""
