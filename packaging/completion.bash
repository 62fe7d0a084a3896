# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for timewheel(1).

_timewheel() {
	local current=$2 previous=$3 command='' word before='' choices=(-W '')
	local wheels=(/dev/timewheels/*)
	local -A options=(
		[set]='--every --data --new --existing --zone --time-unit'
		[cancel]=--existing [ack]=--existing
		[clear]='' [get]=--json [list]=--json [status]=--json [watch]='-n --json'
		[load]='--json --zone --time-unit --id-column --when-column --every-column
			--data-column --after --strict --dry-run'
		[save]=--json [wheels]=--json [doctor]=--json
		[create]='--tick --slots --clock --max --lease --owner --group --mode'
		[restore]='--json --no-timers --force
			--tick --slots --clock --max --lease --owner --group --mode'
		[destroy]='--force --user' [set-max]=''
	)

	[ -e "${wheels[0]}" ] || wheels=()
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $command || $word == -* || $before == -w || $before == --wheel ]] || command=$word
		before=$word
	done

	case $previous:$command:$current in
	-w:* | --wheel:*) choices=(-W "${wheels[*]##*/}") ;;
	--clock:*) choices=(-W 'monotonic boottime') ;;
	--time-unit:*) choices=(-W 's ms us ns') ;;
	--owner:*) choices=(-u) ;;
	--group:*) choices=(-g) ;;
	--:*) choices=(-c) ;;
	*::*) choices=(-W "${!options[*]} --wheel --help --version") ;;
	*:-*) choices=(-W "${options[$command]:-} --help") ;;
	*:destroy:* | *:set-max:*) choices=(-W "${wheels[*]##*/}") ;;
	*:load:* | *:save:* | *:restore:*) choices=(-f) ;;
	esac
	mapfile -t COMPREPLY < <(compgen "${choices[@]}" -- "$current")
}

complete -o filenames -F _timewheel timewheel
