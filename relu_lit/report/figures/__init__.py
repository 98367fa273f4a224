"""Drawing code, one module a chapter. Each function returns a Plot."""
