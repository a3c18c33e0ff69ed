"""A tree's versions: publishing, editing, switching, loading and pruning them."""
