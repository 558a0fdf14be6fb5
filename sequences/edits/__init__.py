"""A recording's tracks while a person corrects them. The window and the browser editor both work through this."""
