#!/bin/bash
# SPDX-License-Identifier: MIT
#
# Runs on the host. It boots a guest twice on one disk, and kills QEMU in between.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

boot() {
	tests/guest/run --kernel "${KERNEL:-stock}" --icount --memory 384M --disk "$work/disk" \
		--out "$work" examples/power-cut/shop.sh "$1"
}

echo "This is a throwaway guest with ext4 on a virtual disk. Its clock skips idle time."
while IFS= read -r line; do
	echo "$line"
	if [[ $line == *'The power goes'* ]]; then
		kill -KILL "$(cat "$work/qemu.pid")"
		cut=yes
	fi
done < <(boot before 2>"$work/errors")
[ -n "${cut:-}" ] || { cat "$work/errors" >&2; exit 1; }
echo
echo "QEMU was killed with SIGKILL. The guest boots again, ten minutes later by its clock."
boot after
