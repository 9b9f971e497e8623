"""The review pages and the HTTP API. A route parses, calls one workflow and shows the result."""
