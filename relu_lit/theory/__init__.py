"""The mathematics of the book, one module for each chapter. Nothing here calls the simulator.

The book prints these functions, so they use the paper's symbols: λ is the spectrum, γ a stepsize,
σ the noise's standard deviation, N the sample size, and δ2 holds E(w0 − w*)² for each direction.
"""
