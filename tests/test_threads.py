from textnb.support.threads import in_groups, in_order


def test_a_group_ends_when_it_is_full():
    assert list(in_groups([1, 2, 9, 1, 1], int, 3)) == [[1, 2], [9], [1, 1]]


def test_a_heavy_item_is_finished_before_the_next_is_read(monkeypatch):
    monkeypatch.setenv("TEXTNB_THREADS", "2")
    weights = iter([1, 1, 9, 1, 1])
    done = in_order(str, weights, weight=int)
    assert [next(done) for _ in range(3)] == ["1", "1", "9"]
    assert list(weights) == [1, 1]
