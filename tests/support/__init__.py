"""What the Python tests share; tests/README.md describes it."""
