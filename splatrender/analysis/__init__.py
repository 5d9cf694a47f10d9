"""Measurements of renders: the sort variants against each other, and pictures against photographs."""
