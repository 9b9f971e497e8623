"""One module for each job: load from the store, call pure functions, save."""
