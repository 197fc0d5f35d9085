"""The experiments behind the results page, and the code that writes the page."""
