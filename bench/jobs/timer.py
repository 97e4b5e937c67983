"""usage: timer.py JOB FROM TO...

Runs a job for each folder of results, and prints the clock's seconds when each run has ended.
"""
import runpy
import sys
import time

_, job, source, *targets = sys.argv
for target in targets:
    sys.argv = [job, source, target]
    runpy.run_path(job)
    print(time.monotonic())
