"""Packs a CUDA build into one archive, and tests and times it on a machine that has no network.

pack.py runs where the build is. main.py runs on the other machine, from the archive's `run`.
"""
