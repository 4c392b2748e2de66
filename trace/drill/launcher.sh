#!/bin/sh
# -P keeps the working directory, which may be anyone's, off root's module path.
program=$(readlink -f "$0")
PYTHONPATH=${program%/*/*}/share/wirelat/trace exec /usr/bin/python3 -B -P -m drill "$@"
