"""Measures whether quantizing a language model saves energy.

Each command is a function that returns what `--json` prints. The program, in native/, does the
work, so metering keeps its own process.
"""

# describe_commands.py appends the functions as the wheel is built.
from ._program import Error as Error
from ._rows import results as results
from ._rows import runs as runs
from ._worker import worker as worker
