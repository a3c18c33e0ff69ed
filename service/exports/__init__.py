"""What is written for use elsewhere: trees, routed corpora and comparisons of linkages."""
