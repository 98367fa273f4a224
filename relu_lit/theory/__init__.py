"""The mathematics of the book. Nothing here calls the simulator."""
