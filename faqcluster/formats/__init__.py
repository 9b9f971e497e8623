"""Reading files into plain records, and writing records to files."""
