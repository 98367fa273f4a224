"""Drawing code that the chapters call."""
