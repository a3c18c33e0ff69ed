"""What a tree is, and the editor that changes one."""
