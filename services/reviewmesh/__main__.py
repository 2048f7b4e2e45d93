import sys

from reviewmesh.cli import main

sys.exit(main())
