from topictree.routing.tree.outline import new_id


def test_an_id_follows_from_its_seed_and_avoids_those_taken():
    first = new_id(b"cards", set())
    assert first == new_id(b"cards", {"other"}) != new_id(b"loans", set())
    assert new_id(b"cards", {first}) != first
