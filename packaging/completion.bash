# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Completion for timewheel(1). The command says what may come next; see cli/completion.h.

_timewheel() {
	local program=${1/#\~/$HOME} current=$2 answer choices

	mapfile -t answer < <("$program" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
	case ${answer[0]:-} in
	words)
		answer=("${answer[@]:1}")
		choices=(-W "${answer[*]%%:*}")
		;;
	files) choices=(-f) && compopt -o filenames ;;
	programs) choices=(-c) && compopt -o filenames ;;
	users) choices=(-u) ;;
	groups) choices=(-g) ;;
	*) choices=(-W '') ;;
	esac
	mapfile -t COMPREPLY < <(compgen "${choices[@]}" -- "$current")
}

complete -F _timewheel timewheel
