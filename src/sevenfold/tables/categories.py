"""Columns of words: categories, whose spellings are merged, and free text."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from sevenfold.core.types import Array
from sevenfold.tables.cells import GAPS, Cells, among, as_objects, fold, keys, quoted

USUAL_LEVELS = 250
MAX_LEVELS = 20_000
_MAX_RARE_LEVELS = 5_000
_FEW_LEVELS = 20
_ALPHABET = 10
_NUMERAL = re.compile(r"[-+]?\d+(?:[.,]\d*)?")
_TRUTH = {"true": "1", "false": "0"}

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+")  # Chinese and Japanese have no spaces
_FILLER = re.compile(
    "an?|and|are|as|at|be|by|for|from|in|is|its?|of|on|or|that|the|this|to|was|were|with"
)
_TEXTS_SAMPLED = 20_000


def is_free_text(cells: Cells) -> bool:
    """Whether the values hardly repeat, or are too many phrases to be categories."""
    distinct, filled = len(cells.values), cells.counts.sum()
    if distinct <= _FEW_LEVELS:
        return False
    if distinct > 0.9 * filled:
        return True
    sample = cells.texts[:: max(1, distinct // 200)]
    words = np.mean([len(_WORD.findall(text)) for text in sample])
    return bool(words >= 4 and (distinct > USUAL_LEVELS or distinct > filled / 2))


def as_free_text(cells: Cells) -> Any:
    """The column as tidy strings."""
    texts = as_objects(cells.texts)
    texts[among(fold(cells.texts), GAPS)] = None
    return pd.array(cells.spread(texts, None), dtype=pd.StringDtype(na_value=np.nan))


def _merge_keys(texts: list[str]) -> list[str]:
    letters = set(string.ascii_letters).intersection(texts)
    if sum(letter.isupper() and letter.lower() in letters for letter in letters) >= _ALPHABET:
        return texts  # an alphabet in both cases means the difference
    return keys(texts)


def _commonest_spellings(cells: Cells, level_of: Array) -> tuple[Array, Array]:
    """For each level the index of the value that names it, and the indices of the other values."""
    used = np.flatnonzero(level_of >= 0)
    if len(used) == level_of.max(initial=-1) + 1:
        return used[np.argsort(level_of[used])], used[:0]
    spelling_of = pd.factorize(as_objects(cells.texts))[0]
    rows = np.bincount(spelling_of, weights=cells.counts)[spelling_of]
    used = used[np.argsort(-rows[used], kind="stable")]
    chosen = used[np.unique(level_of[used], return_index=True)[1]]
    return chosen, np.setdiff1d(used, chosen)


def as_category(cells: Cells, ordered: bool = False) -> tuple[Any, list[str]]:
    """The column with each label in its commonest spelling, and some spellings that changed."""
    labels = as_objects(_merge_keys(cells.texts))
    labels[among(fold(cells.texts), GAPS) | (cells.counts == 0)] = None
    level_of, levels = pd.factorize(labels)
    if not ordered:  # Python sorts strings several times faster than NumPy sorts objects
        order = sorted(range(len(levels)), key=levels.tolist().__getitem__)
        level_of, levels = np.append(np.argsort(order), -1)[level_of], levels[order]
    codes = cells.spread(level_of.astype(np.min_scalar_type(-len(levels) - 1)), -1)
    if 0 < len(levels) <= len(_TRUTH) and set(levels) <= set(_TRUTH):
        truth = (levels == "true")[codes]
        return (truth if codes.min() >= 0 else pd.arrays.BooleanArray(truth, codes < 0)), []
    chosen, others = _commonest_spellings(cells, level_of)
    names = as_objects(cells.texts)[chosen]
    merged = [f"{quoted(cells.values[i])} as {quoted(names[level_of[i]])}" for i in others[:3]]
    return pd.Categorical.from_codes(codes, names, ordered, validate=False), merged


def learn_levels(cells: Cells, most: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The commonest levels, which get a code, and rarer ones, which are only remembered."""
    order = np.argsort(-cells.counts, kind="stable")[: np.count_nonzero(cells.counts)]
    coded, rare = np.sort(order[:most]), order[most:][:_MAX_RARE_LEVELS]
    return tuple(cells.texts[i] for i in coded), tuple(cells.texts[i] for i in rare)


def numeral_key(key: str) -> str:
    """One spelling for 7, 007 and 7.0, and for true and 1."""
    if not _NUMERAL.fullmatch(key):
        return _TRUTH.get(key, key)
    whole, _, part = key.replace(",", ".").lstrip("+-").partition(".")
    return f"{'-' * key.startswith('-')}{whole.lstrip('0') or 0}.{part.rstrip('0')}".rstrip(".")


class LevelIndex:
    """Finds the level that a cell means: as spelled, in another case, or as the same number."""

    GAP, UNSEEN = -1, -2

    def __init__(self, levels: Sequence[str]) -> None:
        self.levels = levels
        self.exact = {level: code for code, level in enumerate(levels)}

    @cached_property
    def loose(self) -> dict[str, int]:
        by_key = {key: code for code, key in enumerate(keys(self.levels))}
        numerals = Counter(map(numeral_key, by_key))
        by_number = {
            numeral_key(k): code for k, code in by_key.items() if numerals[numeral_key(k)] == 1
        }
        return dict.fromkeys(GAPS, self.GAP) | by_number | by_key

    def find(self, cells: Cells) -> Array:
        """The index of each distinct value's level, or GAP, or UNSEEN."""
        found = [self.exact.get(text, self.UNSEEN) for text in cells.texts]
        if self.UNSEEN in found:
            for index, key in enumerate(keys(cells.texts)):
                if found[index] == self.UNSEEN:
                    code = self.loose.get(key)
                    found[index] = (
                        self.loose.get(numeral_key(key), self.UNSEEN) if code is None else code
                    )
        return np.array(found, dtype=np.int64)


def learn_words(cells: Cells, most: int) -> tuple[str, ...]:
    """The words whose presence divides the rows most evenly."""
    step = 1 + len(cells.values) // _TEXTS_SAMPLED
    counts = cells.counts[::step].tolist()
    rows_with: Counter[str] = Counter()
    for text, count in zip(fold(cells.texts[::step]), counts, strict=True):
        rows_with.update(dict.fromkeys(_WORD.findall(text), count))
    rows = sum(counts)
    balance = {word: min(count, rows - count) for word, count in rows_with.items()}
    enough = max(3, rows // 500)
    words = [word for word in balance if balance[word] >= enough and not _FILLER.fullmatch(word)]
    return tuple(sorted(words, key=lambda word: (-balance[word], word))[:most])


def word_features(cells: Cells, words: Sequence[str]) -> Array:
    """For each row, the logarithm of its number of words and whether it has each of `words`."""
    place = {word: index for index, word in enumerate(words, 1)}
    features = np.zeros((len(cells.values) + 1, 1 + len(words)), dtype=np.float32)
    for row, text in zip(features, fold(cells.texts), strict=False):
        if text not in GAPS:
            found = _WORD.findall(text)
            row[0] = len(found)
            for word in place.keys() & found:
                row[place[word]] = 1
    features[:, 0] = np.log1p(features[:, 0])
    return features[cells.codes]
