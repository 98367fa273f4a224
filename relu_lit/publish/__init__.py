"""The command line, and the machinery that executes and publishes chapters."""
