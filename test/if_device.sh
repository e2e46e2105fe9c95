#!/bin/sh
# Usage: if_device.sh DEVICE KILN COMMAND...
# Runs the command if the device is there, and else tells CTest to skip it.
"$2" devices | grep -q "^$1 " || { "$2" devices | grep "^${1%:*} "; exit 77; }
shift 2
exec "$@"
