"""What users do with trees. The command line and HTTP both call these functions."""
