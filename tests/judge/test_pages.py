import pytest
from hypothesis import given
from hypothesis import strategies as st

from reviewmesh.judge.sources.pages import page_text

LAYOUT = {
    "blocks get a line each": (
        "<title>T</title><h1>A</h1>b<p>c<br>d<ul><li>e<li>f</ul>",
        "T\nA\nb\nc\nd\ne\nf",
    ),
    "source line breaks are spaces": ("<p>a\n   <B>b</B>&nbsp;c</p>", "a b c"),
    "preformatted lines stay lines": ("a<pre>b\nc</pre>d\ne", "a\nb\nc\nd e"),
    "a figure split over spans is whole": ("<span>$</span><span>4</span><!-- --><b>9</b>.99", "$49.99"),
    "a footnote stays out of its figure": ("<sup>$</sup>49<sup><a>1</a></sup> 2<sup>nd</sup>", "$49 1 2nd"),
    "an old price stays out of the new": ("<del>59</del>49", "59 49"),
    "cells are separated": (
        "<table><tr><th>Pro<td>4</td><td>9<tr><td>Max<td>5</table>",
        "Pro | 4 | 9\nMax | 5",
    ),
    "scripts are dropped": ("a<script src='x'>if (1<b) w('<p>9</p>'); c<d</script>b", "ab"),
    "styles are dropped": ("<STYLE media=all>p { top: 4px }</STYLE>a", "a"),
    "templates are dropped": ("a<template>1<template>2</template>3</template>b", "ab"),
    "comments are dropped": ("a<!-- <p>1</p> <script> <b-->b", "ab"),
    "attributes are dropped": ('<p title="1 > <b>2</b>" data-x=3>a</p>', "a"),
    "an empty style hides nothing": ("<svg><style/><title/></svg>a", "a"),
    "dropped markup joins nothing": ("<<b>p>&am<!-- -->p;", "<p>&amp;"),
    "entities are read once": ("&euro;5 &lt;b&gt; &amp;amp; 1 < 2", "€5 <b> &amp; 1 < 2"),
    "nothing is taken for boilerplate": ("<nav>a</nav><footer>b</footer><noscript>c</noscript>", "a\nb\nc"),
    "an empty page is empty text": ("", ""),
}


@pytest.mark.parametrize(("html", "text"), LAYOUT.values(), ids=LAYOUT)
def test_html_reads_as_it_is_shown(html, text):
    assert page_text(html.encode(), "text/html") == text


@pytest.mark.parametrize(
    ("body", "content_type", "text"),
    [
        ("цена".encode("koi8-r"), 'Text/HTML; Charset="KOI8-R"', "цена"),
        ("<meta charset=shift_jis>価格".encode("shift_jis"), "text/html", "価格"),
        ("<meta charset=koi8-r>€5".encode(), "text/html; charset=utf-8", "€5"),
        ("<meta charset=utf-16>€5".encode(), "text/html", "€5"),
        ("€5".encode("utf-16"), "text/html; charset=utf-8", "€5"),
        ("€5".encode("cp1252"), "text/plain; charset=iso-8859-1", "€5"),
        ("€5".encode("cp1252"), "text/plain", "€5"),
        ("€5".encode(), "text/plain; charset=nonsense", "€5"),
        ("€5".encode(), "text/plain; charset=rot13", "€5"),
        (rb"\ud800", "text/plain; charset=unicode_escape", r"\ud800"),
    ],
)
def test_the_charset_comes_from_the_bom_then_the_header_then_the_page(body, content_type, text):
    assert page_text(body, content_type) == text


@pytest.mark.parametrize("content_type", ["text/plain", "application/json", "application/ld+json", ""])
def test_other_text_is_left_as_it_is(content_type):
    assert page_text(b'{"a":  "<b>1</b>"}\n', content_type) == '{"a":  "<b>1</b>"}\n'


def test_untyped_html_is_recognised():
    assert page_text(b"\n<!DOCTYPE html><p>a", "") == "a"


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        (b"anything", "application/pdf"),
        (b"%PDF-1.7", "text/html"),
        (b"<svg/>", "image/svg+xml"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "text/plain"),
        (b"PK\x03\x04\0\0", "application/octet-stream"),
    ],
)
def test_what_is_not_text_has_none(body, content_type):
    assert page_text(body, content_type) is None


HOSTILE = {
    "nesting": "<div>" * 400_000,
    "reopened formatting": "<p>" + "".join(f"<b a={n}>" for n in range(1500)) + "<p> " * 1500,
    "attributes": "<p " + " ".join(f"a{n}" for n in range(250_000)) + ">",
    "comments": "<!-- <script> -->" * 100_000,
    "unfinished tags": "<a " * 600_000 + ">",
}


@pytest.mark.timeout(30)
@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_markup_is_read_in_bounded_time(name):
    assert page_text(f"{HOSTILE[name]}end".encode(), "text/html") == "end"


@given(st.binary(), st.sampled_from(["", "text/html", "text/html; charset=utf-16", "text/xml; charset=gbk"]))
def test_any_bytes_give_encodable_text_or_none(body, content_type):
    (page_text(body, content_type) or "").encode()
