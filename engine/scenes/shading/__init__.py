"""Shaded pictures of three-dimensional models, made with NumPy alone when they are shown."""
