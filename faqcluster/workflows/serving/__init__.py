"""What runs while a customer waits: intake, answering, the snapshot that replies read, and the write buffer."""
