import itertools

import pytest

from cementseg.growth.threads import in_threads


def test_results_keep_their_order_and_little_is_read_ahead():
    counter = itertools.count()
    squares = in_threads(pow, ((number, 2) for number in counter), workers=3)
    assert list(itertools.islice(squares, 5)) == [0, 1, 4, 9, 16]
    assert next(counter) == 5 + 3


def test_an_error_in_the_last_piece_of_work_is_not_lost():
    with pytest.raises(ZeroDivisionError):
        list(in_threads(divmod, [(1, 1), (1, 0)], workers=2))
