"""Exporting clips and takes."""
