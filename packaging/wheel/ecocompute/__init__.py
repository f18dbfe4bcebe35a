"""Measures whether quantizing a language model saves energy. The program lies in native/."""
