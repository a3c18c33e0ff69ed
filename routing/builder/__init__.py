"""From a corpus to a tree. `build.py` calls the stages, and each has a file."""
