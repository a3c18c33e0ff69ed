"""The changes that a person makes to a tree."""
