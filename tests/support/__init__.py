"""Shared test code: engine adapters, input tables and reference implementations."""
