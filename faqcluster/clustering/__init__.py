"""Ward, k-means, topics and titles. Arrays go in and arrays come out: no database, files or settings."""
