"""Training the face parser."""
