from concurrent.futures import ThreadPoolExecutor

import pytest

from webhook.evidence.shell.cache import parse
from webhook.evidence.shell.words import Unreadable
from webhook.model.env import Budget, TooLarge


def parses_until_too_large(text):
    budget = Budget()
    for count in range(10_000):
        try:
            parse(text, budget)
        except Unreadable:
            pass
        except TooLarge:
            return count
    return None


def test_a_text_is_parsed_once():
    assert parse("once a b", Budget()) is parse("once a b", Budget())


@pytest.mark.parametrize("end", ["", "'open"])
def test_a_cached_text_costs_as_much_as_a_new_one(end):
    text = "same cost\n" * 1000 + end
    first = parses_until_too_large(text)
    assert 5 < first == parses_until_too_large(text) < 30


@pytest.mark.parametrize(("count", "length"), [(200, 1), (5, 900_000)])
def test_the_oldest_texts_are_dropped(count, length):
    tree = parse("oldest", Budget())
    for number in range(count):
        parse(f"x{number} #" + "x" * length, Budget())
    assert parse("oldest", Budget()) is not tree


def test_threads_get_their_own_texts():
    with ThreadPoolExecutor(2) as pool:
        trees = pool.map(lambda number: parse(f"x{number % 300}", Budget()), range(3000))
    assert [tree.nodes[0].words for tree in trees] == [(f"x{number % 300}",) for number in range(3000)]
