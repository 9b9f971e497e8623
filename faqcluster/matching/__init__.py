"""Matching messages to FAQs. Arrays in, arrays out: no database, no files, no settings."""
