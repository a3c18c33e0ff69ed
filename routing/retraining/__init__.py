"""From one version to the next: rebuilds, edits, the gate and erasure."""
