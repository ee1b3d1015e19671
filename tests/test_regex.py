"""The regular expressions of find_nodes_by_name: against Python's, and where RE2's syntax differs from that."""

import random
import re
from itertools import product

import pytest
from models import build, names, refused
from onnx import helper

import tenonrt as crt
from tenonrt.graph import NameMatch

# Each in RE2's syntax and in Python's.
COMMON = r"a b B 1 \n . \d \D \w \W \s \S [ab] [^a] [0-b] [\d\n] [^\W1] \x61 \."
CHARACTERS = [(text, text) for text in COMMON.split()]
CHARACTERS += [("[[:upper:]]", "[A-Z]"), ("[[:^alpha:]]", "[^A-Za-z]"), (r"(?-i:\x{e9})", "é"), (r"\141", "a")]
PLACES = [("^", "^"), (r"\A", r"\A"), (r"\z", r"\Z"), ("(?m:$)", "(?m:$)"), ("(?-m:$)", r"\Z"), (r"\b", r"\b")]
PLACES += [(r"\B", r"\B")]
GROUPS = ["(", "(?:", "(?i:", "(?s:", "(?m:", "(?-i:", "(?im-s:"]
REPEATS = ["", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{0}", "{0,2}", "{1,3}?", "{2,}", "{0,}"]


def named(texts):
    chain = [helper.make_node("Neg", [f"v{i}"], [f"v{i + 1}"], text) for i, text in enumerate(texts)]
    return build(chain, {"v0": [1]}, {f"v{len(texts)}": [1]})


def random_regex(rng, depth):
    def item():
        if rng.random() < 0.15:
            return rng.choice(PLACES)
        opening, repeat = rng.choice(GROUPS), rng.choice(REPEATS)
        if depth and rng.random() < 0.4:
            return [f"{opening}{inner}){repeat}" for inner in random_regex(rng, depth - 1)]
        return [character + repeat for character in rng.choice(CHARACTERS)]

    branches = [[item() for _ in range(rng.randint(0, 3))] for _ in range(rng.choice([1, 1, 2, 3]))]
    return ["|".join("".join(pair[side] for pair in branch) for branch in branches) for side in (0, 1)]


@pytest.mark.parametrize("seed", range(4))
def test_random_expressions_agree_with_python(seed):
    graph = named(["".join(letters) for size in (1, 2, 3) for letters in product("abB1\né", repeat=size)])
    everything, rng = names(graph.nodes()), random.Random(seed)
    for _ in range(250):
        ours, theirs = random_regex(rng, 2)
        oracle = re.compile(theirs, re.ASCII)
        for match, accepts in [(NameMatch.Whole, oracle.fullmatch), (NameMatch.Anywhere, oracle.search)]:
            assert names(graph.find_nodes_by_name(ours, match)) == list(filter(accepts, everything)), ours


@pytest.mark.parametrize(
    "regex, matching, other",
    [
        (r"\Qa.*\E+", "a.**", "ab"),
        (r"\Q(a", "(a", "a"),
        ("a{,2}", "a{,2}", "aa"),
        ("a{01}", "a{01}", "a"),
        ("[]a]+", "]a", "b"),
        ("[a-]", "-", "b"),
        ("[[:a]", ":", "b"),
        ("a(?i)b|c", "C", "Ab"),
        ("((?i)a)b", "Ab", "AB"),
        ("(?P<one>a)(?<two>b)", "ab", "a"),
        ("(?U)a+$", "aa", "aa\n"),
        ("(?i)k", "\N{KELVIN SIGN}", "l"),
        (r"\s", "\f", "\v"),
        ("[а-я].", "ж😀", "ж"),  # noqa: RUF001
        ("(a{10}){100}", "a" * 1000, "a" * 999),
        ("(a*)*b", "a" * 5000 + "b", "a" * 5000),
    ],
    ids=lambda text: ascii(text[:16]),
)
def test_the_dialect_is_that_of_re2(regex, matching, other):
    assert names(named([matching, other]).find_nodes_by_name(regex)) == [matching]


MALFORMED = r"""( ) a) [a [] [z-a] [a-\d] [[:ghost:]] * a** a*+ a{2}{3} a{3,2} a{1001} (a{100}){11} \ \1 \8 \y \Z \é
    [\b] \x1 \x{} \x{110000} (?=a) (?!a) (?<=a) (?<!a) (?P=a) (?x) (?i-) (?#a) (?P<>a) (?P<n>a)(?P<n>b)"""


@pytest.mark.parametrize("regex", [*MALFORMED.split(), "(" * 5000, "a{1000}" * 200], ids=lambda text: ascii(text[:16]))
def test_a_malformed_or_oversized_expression_is_refused(diamond, regex):
    with refused(diamond, naming="expression"):
        diamond.find_nodes_by_name(regex)


@pytest.mark.parametrize("regex, naming", [(r"\pL", "Unicode"), (r"[\P{Greek}]", "Unicode"), ("(?i)é", "ASCII")])
def test_what_needs_the_tables_of_unicode_is_refused_by_name(diamond, regex, naming):
    with refused(diamond, code="UNIMPLEMENTED", error=crt.UnsupportedError, naming=naming):
        diamond.find_nodes_by_name(regex)
