import sys

from upwell.pipelines.command import main

sys.exit(main(sys.argv[1:]))
