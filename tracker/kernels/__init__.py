"""What the compiled code is built from: vectors, records, and routines that are compiled apart and linked."""
