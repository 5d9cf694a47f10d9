"""Shots to frames: the device, one module per stage, and the renderer that runs them."""
