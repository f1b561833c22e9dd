"""Views choose the figures, and renderers lay them out."""
