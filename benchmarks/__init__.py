"""Mayfly's benchmarks.

Every figure is a ratio of medians whose contenders were timed in turn in one run, so that the
machine and its load largely cancel out. Each module of benchmarks/sections is one section: its
docstring is its title, and its `run(bench)` yields comparisons.
"""
