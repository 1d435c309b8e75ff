import gc
import sys

from upwell.pipelines.command import main

# Importing PySpark and pandas makes many objects and little garbage.
gc.set_threshold(200_000)
status = main(sys.argv[1:])
gc.freeze()
sys.exit(status)
