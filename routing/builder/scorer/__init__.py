"""Fitting the scorer, with no labels, a few or all. `fit.py` calls the rest."""
