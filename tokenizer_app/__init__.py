"""The command line, the web app and its workspace."""
