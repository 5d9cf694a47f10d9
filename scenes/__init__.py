"""The bundled scenes, shipped as package data."""
