"""Linkages, cuts and balance."""
