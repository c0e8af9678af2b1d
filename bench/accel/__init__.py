"""Quicker ways to compute the same thing, and every use of a name that torch keeps private.

Each is behind a probe. With `BENCH_ACCEL=0`, or where a probe fails, the plain path gives the same results.
"""
