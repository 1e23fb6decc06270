"""The command line. A command parses, calls the core and prints; it imports the core only when it runs."""
