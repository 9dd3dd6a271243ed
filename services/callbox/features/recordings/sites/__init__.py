"""Sites, site import, clock corrections and previews of bulk changes."""
