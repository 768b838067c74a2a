"""Presentation: the command line, and the widgets, charts and words of the pages."""
