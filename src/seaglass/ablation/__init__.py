"""Suites of variants, what each costs, and the table that compares them."""
