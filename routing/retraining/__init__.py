"""From one version to the next: rebuilds, the gate and erasure."""
