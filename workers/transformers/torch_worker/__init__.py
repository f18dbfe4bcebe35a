"""Loads a transformers model at a named precision, proves that it did, and generates with it."""

import sys

if sys.version_info < (3, 10):  # noqa: UP036 (--python may name any interpreter)
    sys.exit("the transformers worker needs Python 3.10 or later")
