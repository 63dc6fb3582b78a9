"""Waste in a session: one detector per cause, and a ledger so that no spend counts twice."""
