"""Every command, endpoint and public Python call, at several sizes, beside a floor or a peer."""
