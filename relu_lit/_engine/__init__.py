"""What makes the mathematics fast: kernels, random streams, threads and the contour solver."""
