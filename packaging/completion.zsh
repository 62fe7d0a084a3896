#compdef timewheel
# SPDX-License-Identifier: MIT
# Completion for timewheel(1). The command says what may come next; see cli/completion.h.

local -a typed=("${(@Q)words[2,CURRENT-1]}") answer

compset -P 1 '--*=' && typed+=(${IPREFIX%=})
answer=(${(f)"$(${(Q)words[1]/#\~/$HOME} --complete "${typed[@]}" "$PREFIX" 2>/dev/null)"})
case $answer[1] in
words) shift answer && _describe timewheel answer ;;
files) _files ;;
programs) _command_names -e ;;
users) _users ;;
groups) _groups ;;
*) return 1 ;;
esac
