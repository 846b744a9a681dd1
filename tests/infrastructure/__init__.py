"""Real servers and a real browser, for the tests and the benchmarks.

The modules here need no pytest; `fixtures` wraps them.
"""
