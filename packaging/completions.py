"""Completions for bash, zsh and fish."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator

from help_text import Command, Help, Option

BASH = """\
# bash completion for warpmeter. It works with or without the bash-completion package.

# Sets options and runs_program for command $1.
_warpmeter_command() {
    case $1 in
@COMMANDS@
    esac
}

# Sets takes and choices for option $2 of command $1.
_warpmeter_option() {
    takes=nothing
    case "$1 $2" in
@OPTIONS@
    esac
}

_warpmeter_offer() {
    mapfile -t COMPREPLY < <(compgen "$@")
}

_warpmeter_offer_paths() {
    compopt -o filenames 2>/dev/null
    _warpmeter_offer "$@"
}

_warpmeter() {
    local word=${COMP_WORDS[COMP_CWORD]} command=${COMP_WORDS[1]}
    local options runs_program takes=nothing choices i
    COMPREPLY=()
    if ((COMP_CWORD == 1)); then
        _warpmeter_offer -W "@NAMES@ --help --version" -- "$word"
        return
    fi
    _warpmeter_command "$command"
    # Bash splits words at =, : and @, so those go on with the value before them.
    for ((i = 2; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == [=:@] ]]; then
            [[ $takes == nothing ]] && takes=text
        elif [[ $takes != nothing ]]; then
            takes=nothing
        elif [[ ${COMP_WORDS[i]} == -* ]]; then
            _warpmeter_option "$command" "${COMP_WORDS[i]}"
        elif [[ $runs_program ]]; then
            _warpmeter_offer_paths -f -- "$word"
            return
        fi
    done
    [[ $word == = ]] && word=
    case $takes:$word in
    metrics:*,*) _warpmeter_offer -P "${word%,*}," -W "@METRICS@" -- "${word##*,}" ;;
    metrics:*) _warpmeter_offer -W "all @METRICS@" -- "$word" ;;
    choice:*) _warpmeter_offer -W "$choices" -- "$word" ;;
    folder:*) _warpmeter_offer_paths -d -- "$word" ;;
    file:*) _warpmeter_offer_paths -f -- "$word" ;;
    host:*) _warpmeter_offer -A hostname -- "$word" ;;
    nothing:-*) _warpmeter_offer -W "$options" -- "$word" ;;
    nothing:*) _warpmeter_offer_paths -f ${runs_program:+-c} -- "$word" ;;
    esac
}

complete -F _warpmeter warpmeter
"""

ZSH = """\
#compdef warpmeter

local -a commands=(
@NAMES@
)
local -a metrics=(all @METRICS@)

if (( CURRENT == 2 )); then
    _describe command commands
    return
fi
shift words
(( CURRENT-- ))
case $words[1] in
@COMMANDS@
esac
"""

ZSH_ACTIONS = {
    "metrics": "{_sequence compadd - $metrics}",
    "folder": "_files -/",
    "file": "_files",
    "host": "_hosts",
    "text": " ",
}

FISH = """\
# fish completion for warpmeter.

function __warpmeter_command
    set -l words (commandline -opc)
    test "$words[2]" = "$argv[1]"
end

function __warpmeter_metrics
    set -l before (commandline -ct | string replace -r -- '^-[^=]*=' '' | string match -r '.*,')
    printf '%s\\n' "$before"{all,@METRICS@}
end

@COMMANDS@
"""

FISH_ACTIONS = {
    "nothing": "",
    "metrics": "-x -a '(__warpmeter_metrics)'",
    "folder": "-x -a '(__fish_complete_directories (commandline -ct))'",
    "file": "-r",
    "host": "-x -a '(__fish_print_hostnames)'",
    "text": "-x",
}


def fill(template: str, **parts: str) -> str:
    return re.sub(r"@([A-Z]+)@", lambda match: parts[match[1].lower()], template)


def brief(option: Option) -> str:
    """The help's first clause."""
    return re.split(r"[.;] | \(default", option.help)[0]


def bash(text: Help) -> str:
    commands, options = [], []
    for command in text.commands:
        names = " ".join(f"--{option.name}" for option in command.options)
        runs = "yes" * command.runs_program
        commands.append(f"    {command.name}) options='{names}' runs_program='{runs}' ;;")
        for option in command.options:
            if option.value:
                pattern = " | ".join(f"'{command.name} {word}'" for word in option.spellings)
                choices = shlex.quote(" ".join(option.choices))
                options.append(f"    {pattern}) takes={option.takes} choices={choices} ;;")
    return fill(
        BASH,
        names=" ".join(command.name for command in text.commands),
        metrics=" ".join(text.metrics),
        commands="\n".join(commands),
        options="\n".join(options),
    )


def zsh_specifications(command: Command) -> Iterator[str]:
    def escape(text: str) -> str:
        return re.sub(r"[][:\\]", r"\\\g<0>", text)

    for option in command.options:
        for word in option.spellings:
            if option.value:
                attachment = "=" if word.startswith("--") else "+"
                action = ZSH_ACTIONS.get(option.takes, f"({' '.join(option.choices)})")
                value = f":{escape(option.value)}:{action}"
            else:
                attachment = value = ""
            yield f"*{word}{attachment}[{escape(brief(option))}]{value}"
    if command.runs_program:
        yield from ("(-):program:_command_names -e", "*::argument:_normal")
    else:
        yield "*:file:_files"


def zsh(text: Help) -> str:
    names, commands = [], []
    for command in text.commands:
        names.append("    " + shlex.quote(f"{command.name}:{command.summary}"))
        words = ["_arguments -S", *map(shlex.quote, zsh_specifications(command))]
        commands.append(f"{command.name})\n    " + " \\\n        ".join(words) + "\n    ;;")
    return fill(
        ZSH, names="\n".join(names), metrics=" ".join(text.metrics), commands="\n".join(commands)
    )


def fish_lines(command: Command) -> Iterator[str]:
    def quote(text: str) -> str:
        return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"

    start = "complete -c warpmeter -n"
    yield f"{start} __warpmeter_command -f -a {command.name} -d {quote(command.summary)}"
    for option in command.options:
        words = [
            f"{start} '__warpmeter_command {command.name}'",
            f"-s {option.letter}" if option.letter else "",
            f"-l {option.name}",
            FISH_ACTIONS.get(option.takes, f"-x -a {quote(' '.join(option.choices))}"),
            f"-d {quote(brief(option))}",
        ]
        yield " ".join(filter(None, words))


def fish(text: Help) -> str:
    lines = [line for command in text.commands for line in fish_lines(command)]
    return fill(FISH, metrics=",".join(text.metrics), commands="\n".join(lines))
