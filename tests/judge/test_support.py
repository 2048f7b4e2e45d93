import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewmesh.judge.sources.index import index
from reviewmesh.judge.sources.support import ELISION, Gap, passages, unsupported


@pytest.mark.parametrize(
    "forms",
    [
        ["1,200", "1200", "1.2k", "1.2 thousand", "1\u202f200", "one thousand two hundred", "twelve hundred"],
        ["$49", "$49.00", "$ 49", "49 dollars", "USD 49", "49 USD", "forty-nine dollars", "49$"],
        ["€1,234.50", "1.234,50 €", "EUR1234.5"],
        ["€9.99", "9,99 €"],
        ["$3M", "$3 million", "3,000,000 dollars", "three million dollars", "3.000.000 USD"],
        ["12%", "12 percent", "twelve per cent", "12.0 %"],
        ["0.5", ".5", "0.50"],
        ["21st", "twenty-first", "21"],
        ["24", "two dozen"],
        ["105", "a hundred and five"],
        ["5m", "5 metres"],
        ["$5-10 million", "$5 million to $10 million"],
        ["10-20%", "10% to 20%"],
        ["2019-20", "2019 to 2020"],
        ["March 5, 2020", "5th of March 2020", "Mar. 5 2020", "2020-03-05", "3/5/20", "05.03.2020"],
    ],
    ids=lambda forms: forms[0],
)
def test_equal_figures_in_other_forms_are_equal(forms):
    for claim in forms:
        assert unsupported(f"It is {claim}.", "It is not said.")
        assert [page for page in forms if unsupported(f"It is {claim}.", f"We say {page} here.")] == []


FIGURES = {
    "another price": ("Pro is $49 a month", "Pro is $59 a month", ["$49"]),
    "part of a longer number": ("49 seats", "149 or 490 or 49.5 or 1,049", ["49"]),
    "other cents": ("$49", "$49.25", ["$49"]),
    "another currency": ("$49", "€49", ["$49"]),
    "a count is no price": ("$49", "$59 in 49 countries", ["$49"]),
    "a count is no share": ("12%", "15% of 12 teams", ["12%"]),
    "a page with no units": ("$49", '{"price": 49}', []),
    "another scale": ("2 billion users", "2 million users", ["2 billion"]),
    "a scale is no figure of its own": ("a million users", "7 million users", ["million"]),
    "fair rounding": ("1.2 million, or 3.5%", "1,234,567, or 3.47%", []),
    "unfair rounding": ("1.3 million, or 3.6%", "1,234,567, or 3.47%", ["1.3 million", "3.6%"]),
    "a hedge allows a near figure": ("about 500, over 70, nearly 30", "480, 74, 29", []),
    "a hedge has a direction": ("over 500, under 70", "480, 74", ["500", "70"]),
    "a hedge has a limit": ("about 500", "300", ["500"]),
    "a year is exact": ("around 1990", "in 1985", ["1990"]),
    "number words": ("seven offices", "six offices", ["seven"]),
    "neighbouring number words": ("two three-day events", "2 events of 3 days", []),
    "idioms": ("one of the first third-party tools", "a tool", []),
    "another version": ("version 3.11.7", "version 3.11.8", ["3.11.7"]),
    "another day": ("on March 5, 2020", "on March 6, 2020, 5 came", ["March 5, 2020"]),
    "another year": ("on March 5, 2020", "5 March 2019 to 2020", ["March 5, 2020"]),
    "a year given apart": ("on March 5, 2020", "News of 2020. On March 5 it shut.", []),
    "a timestamp": ("on 5 March 2020", "2020-03-05T10:00:00Z", []),
    "a month in the wrong year": ("in March 2020", "in March 2019", ["March 2020"]),
    "references": ("1. See https://a.test/2024/7?p=8 [3][^4] [5, 6] www.b.test/9", "", []),
    "each gap once and in order": ("seven, 8 and 8 again", "", ["seven", "8"]),
}


@pytest.mark.parametrize(("claim", "page", "missing"), FIGURES.values(), ids=FIGURES)
def test_a_figure_needs_its_equal_on_the_page(claim, page, missing):
    assert unsupported(claim, page) == [Gap("figure", text) for text in missing]


QUOTES = {
    "verbatim": ('"we will never sell your data"', []),
    "case, accents and punctuation": ("“The CAFE isn't for sale.”", []),
    "a dropped word": ('"we will sell your data"', ["we will sell your data"]),
    "part of a word": ('"ever sell your data"', ["ever sell your data"]),
    "omissions and insertions": ('"we will never … [customer] data"', []),
    "only the part that is missing": ('"we will never ... rent your data"', ["rent your data"]),
    "a term": ('a "data broker"', []),
    "a title": ('in "The Future of Selling"', []),
}


@pytest.mark.parametrize(("claim", "missing"), QUOTES.values(), ids=QUOTES)
def test_a_quotation_must_be_the_words_of_the_page(claim, missing):
    page = "We will never\nsell your data. The café isn\u2019t for sale!"
    assert unsupported(claim, page) == [Gap("quote", text) for text in missing]


@pytest.mark.parametrize(
    ("page", "gaps"),
    [
        ("Acme launches encryption of backups for enterprise customers in Europe.", []),
        (
            "Acme is hiring in Europe.",
            [Gap("wording", "launched encrypted backups for enterprise customers")],
        ),
    ],
)
def test_a_page_about_something_else_lacks_the_wording(page, gaps):
    claim = "Acme launched encrypted backups for enterprise customers in Europe yesterday."
    assert unsupported(claim, page) == gaps


FILLER = "Our company was founded by friends who liked long walks, and it still keeps their habits.\n" * 40
PRICING = f"{FILLER}Pro plan\n$59\na month\n{FILLER}Refunds are paid within 30 days.\n{FILLER}"


def test_passages_show_what_the_page_says_instead():
    assert "Pro plan\n$59\na month" in passages("The company's Pro plan is $49 a month", PRICING, 300)


def test_passages_keep_the_order_of_the_page():
    first, second = passages("Refunds are paid in thirty days on Pro", PRICING).split(ELISION)
    assert "Pro plan" in first
    assert "Refunds" in second


@pytest.mark.parametrize(("page", "expected"), [("A short page.", "A short page."), (PRICING, "")], ids=len)
def test_an_unrelated_page_is_shown_only_if_it_fits_whole(page, expected):
    assert passages("zebras", page) == expected


PIECES = [*'0159 ,.-/$%"[]\n\0²٣İſ', "000", "2020", "May ", " million", "twenty ", "over ", "word ", "9" * 40]  # noqa: RUF001
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=60).map("".join)


@given(TEXT, TEXT)
def test_every_gap_is_a_substring_of_the_claim(claim, page):
    assert all(gap.text and gap.text in claim for gap in unsupported(claim, page))


@given(TEXT, TEXT, st.integers(0, 700))
def test_passages_are_verbatim_and_within_the_limit(claim, text, limit):
    page = (text + claim) * 9
    found = passages(claim, page, limit)
    assert len(found) <= limit
    assert all(passage in page for passage in found.split(ELISION))


@pytest.mark.timeout(60)
def test_a_large_page_is_read_once_for_all_its_claims():
    page = "".join(f"The plan named item{n} costs ${n} a month, billed yearly to teams.\n" for n in range(30_000))
    index.cache_clear()
    for n in range(100, 20_100, 100):
        claim = f"The plan costs ${n} a month"
        assert unsupported(claim, page) == []
        assert f"${n} " in passages(claim, page)
    assert index.cache_info().misses == 1
