import sys

from splatrender.cli import main

sys.exit(main())
