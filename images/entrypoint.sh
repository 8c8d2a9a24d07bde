#!/bin/sh
# Run a Python module. numba reads its compiled kernels only from a folder that it could write to.
set -e
cp -r /opt/app/kernels /tmp/
exec python -m "$@"
