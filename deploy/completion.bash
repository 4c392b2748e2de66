# shellcheck shell=bash
# Completes wirelat's programs from what their --help says.

# Prints the subcommands that this help lists.
_wirelat_subcommands() {
    sed -nE '/^Subcommands:/,/^$/s/^  ([a-z-]+).*/\1/p' <<<"$1"
}

# Prints a line for each of this help's options: its value's name or "-", and then its own names.
_wirelat_options() {
    local name='--?[a-z][a-z-]*' value='[A-Z][A-Z:]*|[a-z0-9-]+(\|[a-z0-9-]+)+'

    sed -nE "s/^  (-[a-z])( [A-Z]+)?, /  \1,/
        s/^  ($name(,$name)*) ($value)( .*|$)/\3 \1/p
        s/^  ($name(,$name)*).*/- \1/p" <<<"$1" | tr , ' '
}

_wirelat() {
    local current=$2 previous=$3 command=("${1/#\~/$HOME}") help words='' value names index
    local -x COLUMNS=200

    # Bash splits --option=value into three words.
    if [[ $current == = || ($previous == = && $COMP_CWORD -gt 2) ]]; then
        [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
        current=${current#=}
    fi

    # Only a listed subcommand is passed on, so that completing never runs anything.
    help=$("${command[@]}" --help 2>/dev/null) || return
    for ((index = 1; index < COMP_CWORD; index++)); do
        if [[ ${COMP_WORDS[index]} == -- ]]; then
            ! declare -F _command_offset >/dev/null || _command_offset $((index + 1))
            return
        elif _wirelat_subcommands "$help" | grep -qxFe "${COMP_WORDS[index]}"; then
            command+=("${COMP_WORDS[index]}")
            help=$("${command[@]}" --help 2>/dev/null)
        fi
    done

    while read -r value names; do
        if [[ $value != - && " $names " == *" $previous "* ]]; then
            words=$names
            break
        fi
    done < <(_wirelat_options "$help")
    if [[ -z $words && $current != -* ]]; then
        value=$(sed -nE '/^Positionals:/{n;s/^  [a-z]+ ([A-Z]+).*/\1/p}' <<<"$help")
    fi

    if [[ $value == IF ]]; then
        words=$(command ls /sys/class/net)
    elif [[ $value == NAME && $previous == --netns ]]; then
        words=$(command ls /run/netns 2>/dev/null)
    elif [[ $value == *'|'* ]]; then
        words=${value//|/ }
    elif [[ $value =~ ^(FILE|OUT|DIR|PATH|PROGRAM)$ ]]; then
        compopt -o default 2>/dev/null
        return 0
    elif [[ -n $value ]]; then
        return 0
    elif [[ $current == -* ]]; then
        words=$(_wirelat_options "$help" | cut -d' ' -f2-)
    else
        words=$(_wirelat_subcommands "$help")
    fi

    # Not compgen -W, which would expand what an interface's name holds.
    COMPREPLY=()
    while read -r value; do
        [[ -z $value || $value != "$current"* ]] || COMPREPLY+=("$(printf %q "$value")")
    done <<<"${words// /$'\n'}"
}

complete -F _wirelat afxdp-pingpong latency-breakdown latency-drill wirelat
