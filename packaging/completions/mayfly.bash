# shellcheck shell=bash
_mayfly() {
  local word
  COMPREPLY=()
  while read -r word; do
    [[ $word != "$2"* ]] || COMPREPLY+=("$word")
  done < <("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" 2>/dev/null)
}
complete -o default -F _mayfly mayfly
