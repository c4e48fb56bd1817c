"""The laws of text: Zipf's of word frequencies, Heaps's of vocabulary, Benford's of digits."""

from fastlm.laws.benford import BenfordTest, benford_test
from fastlm.laws.numerals import find_numbers
from fastlm.laws.power_laws import HeapsFit, ZipfFit, fit_heaps, fit_zipf, random_typing

__all__ = [
    "BenfordTest",
    "HeapsFit",
    "ZipfFit",
    "benford_test",
    "find_numbers",
    "fit_heaps",
    "fit_zipf",
    "random_typing",
]
