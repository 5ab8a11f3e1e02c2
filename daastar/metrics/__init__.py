"""Measures of planned paths against references, and tables of them."""
