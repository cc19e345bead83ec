"""Operators. Each checks its context, calls one function and reports."""
