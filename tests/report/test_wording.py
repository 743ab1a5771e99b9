import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sevenfold.assess.estimate import Estimate
from sevenfold.report.text import listing, number, printable, shorten
from sevenfold.report.wording import MEASURES


@given(st.floats(allow_nan=False, min_value=-1e300, max_value=1e300))
def test_a_number_keeps_three_digits(value):
    assert math.isclose(float(number(value).replace(",", "")), value, rel_tol=5.1e-3)


@given(st.text(st.characters()))
def test_a_shortened_name_is_bounded_and_inert(name):
    short = shorten(name * 9, 30)
    assert len(short) <= 30
    assert len(short.encode().decode().splitlines()) <= 1


def test_controls_are_spelled_out_and_letters_are_not():
    assert printable("é体\x1b\u202e") == "é体\\x1b\\u202e"


@pytest.mark.parametrize(
    ("names", "sentence"),
    [
        ("", ""),
        ("a", "a"),
        ("ab", "a and b"),
        ("abc", "a, b and c"),
        ("abcde", "a, b, c and 2 more"),
    ],
)
def test_listing(names, sentence):
    assert listing(names, most=3) == sentence


def test_a_score_is_shown_as_people_know_it():
    shown = MEASURES["auc"].with_interval(Estimate(0.1, 0.05, 0.2, 0.08))
    assert shown == "0.900 (95% interval: 0.800 to 0.950)"
