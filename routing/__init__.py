"""The library. It needs no database and no server."""
