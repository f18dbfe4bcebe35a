"""Markdown as GitHub would show it."""

from markdown_it import MarkdownIt


def texts_in(markdown):
    """The text of each cell, heading and paragraph. Any markup within one fails the test."""
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    inlines = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inlines for child in children} == {"text"}
    return ["".join(child.content for child in children) for children in inlines]
