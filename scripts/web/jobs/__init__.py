"""Long pieces of work that the page asks for."""
