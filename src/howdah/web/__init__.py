"""Runs and files in a browser: `howdah ui`, and the HTML form of a report."""
