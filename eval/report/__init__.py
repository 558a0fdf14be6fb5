"""From results to files: tables, plots and a web page."""
