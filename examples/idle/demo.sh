#!/bin/bash
# SPDX-License-Identifier: MIT
set -e
echo "10,000 connections to an echo server that closes each after 30 quiet seconds."
echo "The guest skips idle time; this takes under a minute."
echo
ulimit -n 16384
# Growing the fd table of a threaded process stalls accept() for 10 ms, so grow it now.
exec 16000</dev/null
build/examples/idle 7000 30000 2 &
trap 'kill $!' EXIT
build/examples/idle-demo 7000 30000
