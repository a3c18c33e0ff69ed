"""Queued and scheduled builds."""
