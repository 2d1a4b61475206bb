"""Optimization passes over plans."""
