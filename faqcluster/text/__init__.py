"""Normalising, redaction and keywords."""
