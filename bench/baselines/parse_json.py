"""`parse_json.py FOLDER`: merely parses the JSON files of a sweep's cells."""

import json
import sys
from pathlib import Path

for path in Path(sys.argv[1]).glob("*/*.json"):
    json.loads(path.read_bytes())
