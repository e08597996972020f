from concurrent.futures import ProcessPoolExecutor

from leap import is_leap


def test_centuries():
    with ProcessPoolExecutor(2) as pool:
        assert list(pool.map(is_leap, [2000, 1900])) == [True, False]
