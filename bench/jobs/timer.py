"""Runs a job twice, and prints the clock's seconds when each run has ended."""
import runpy
import sys
import time

del sys.argv[0]
for _ in range(2):
    runpy.run_path(sys.argv[0])
    print(time.monotonic())
