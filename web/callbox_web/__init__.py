"""The web app: the REST API of every feature, and the pages."""
