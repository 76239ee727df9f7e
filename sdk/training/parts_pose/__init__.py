"""Training the classifier of poses from a parser's probability maps."""
