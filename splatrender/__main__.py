import sys

from splatrender.cli import program

sys.exit(program())
