"""The web demo: a page that sends camera frames, and a server that answers with head poses."""
