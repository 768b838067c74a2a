"""The app in Chromium. The tests share a browser and, where they can, a server."""
