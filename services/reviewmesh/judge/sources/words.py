"""Words as they are compared: case, accents, punctuation and spacing never make two texts differ."""

import re
import unicodedata

# Chinese and Japanese have no spaces, so each of their characters stands as a word.
_UNSPACED = r"\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+")
_SILENT = re.compile(r"[\u0300-\u036f\u00ad\u200b-\u200d\u2060]")
_FUNCTION_WORDS = """about after also although among and are because been before being between both but can
    could did does during each for from had has have her his however into its more most not only other over
    per she should some such than that the their them then there these they this those though through under
    until was were what when where which while who whose will with would you your"""
_EMPTY = frozenset(_FUNCTION_WORDS.split())


def words(text: str) -> list[str]:
    return _WORD.findall(_SILENT.sub("", unicodedata.normalize("NFKD", text)).casefold())


def stems(text: str) -> set[str]:
    """The words that carry meaning, cut short so that "launch" meets "launched" and "plan" meets "plans"."""
    return {
        word.removesuffix("s")[:5]
        for word in words(text)
        if (len(word) > 2 or not word.isascii()) and word not in _EMPTY and not word.isdigit()
    }
