from tests.routing.retraining.conftest import planted, tree

__all__ = ["planted", "tree"]
