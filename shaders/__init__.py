"""The WGSL source of each stage, shipped as package data."""
