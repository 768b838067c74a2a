"""The forms and messages of the pages, run by AppTest. What needs a browser is in browser/."""
