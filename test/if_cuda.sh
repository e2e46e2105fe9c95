#!/bin/sh
# Usage: if_cuda.sh KILN PROGRAM. Runs PROGRAM, or skips if there is no CUDA device.
if "$1" devices | grep '^cuda  *unavailable'; then exit 77; fi
exec "$2"
