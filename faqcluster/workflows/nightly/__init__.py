"""The nightly job: it reads the backlog, learns from it, and keeps the proposals up to date."""
