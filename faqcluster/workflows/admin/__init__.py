"""What admins and their scripts call. Each attribute of `FaqBot` has a module of its name."""
