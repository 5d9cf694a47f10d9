"""Adapters, shaders, buffers and timestamps: everything that touches wgpu."""
