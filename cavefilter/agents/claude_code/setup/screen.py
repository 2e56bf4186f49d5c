"""Shell scripts in front of the launcher, which spare a trivial Bash call the start of Python.

Whatever is spelled another way, or is too long to take apart quickly, goes to the launcher.
"""

from cavefilter.agents.claude_code.permissions.rewriting import PROGRAMS
from cavefilter.model.entry import COMMANDS
from cavefilter.model.limits import SMALLEST_FILTERED_CHARS as FILTERED_CHARS
from cavefilter.model.limits import SMALLEST_REMEMBERED_CHARS as REMEMBERED_CHARS
from cavefilter.model.ticket import VARIABLE
from cavefilter.store.contexts import SCREENED_STEM

BEFORE, AFTER = "screen/before", "screen/cavefilter"

_OPENING = """\
#!/bin/sh
# cavefilter screen, format 2. `cavefilter init` writes this file.
launcher=${0%/*/*}/cavefilter
"""
# Having read the event, a screen must itself try the other installs if the launcher fails.
_PASSING_ON = f"""\
for program in "$launcher" {" ".join(COMMANDS)}; do
    reply=$(printf %s "$event" | "$program" "$@") && {{ printf %s "$reply"; break; }}
done 2>/dev/null
exit 0
"""
_READING = 'event=$(cat 2>/dev/null) || exec "$launcher" "$@"\n'
_REWRITTEN = "|".join(f"{name}*" for name in ("' '", *PROGRAMS))
# Python sees each turn's first call, and every call of a subagent.
_BEFORE = rf"""opening='"tool_input":{{"command":"'
[ ${{#event}} -lt 4000 ] && case $event in *'"agent_id":'*) ;; *"$opening"*'"tool_use_id":"'*)
    rest=${{event#*"$opening"}}
    case $rest in *cavefilter*|*CAVEFILTER*) ;; *)
        case ${{rest%%[\"\'\\]*}}' ' in *' | '*) false ;; {_REWRITTEN}) ;; *) false ;; esac || {{
            turn=${{event#*'"prompt_id":"'}} id=${{rest#*'"tool_use_id":"'}}
            log=${{0%/*/*/*}}/{SCREENED_STEM}${{turn%%\"*}}
            {{ IFS= read -r state <"$log" && [ -f "$state" ] &&
                printf '%s\n' "${{id%%\"*}}" >>"$log" && exit 0; }} 2>/dev/null
        }}
    esac
esac
"""
# In JSON a text only grows, so one that is short there is short.
_AFTER = f"""opening='"tool_response":{{"stdout":"'
[ ${{#event}} -lt 4000 ] && case $event in *"$opening"*)
    text=${{event#*"$opening"}}
    text=${{text%%'","stderr":'*}}
    case $text in *recall*) ;; *)
        [ ${{#text}} -lt {FILTERED_CHARS} ] && exit 0
        case $event in *{VARIABLE}=*) [ ${{#text}} -lt {REMEMBERED_CHARS} ] && exit 0 ;; esac
    esac
esac
"""
SCRIPTS = {
    name: (_OPENING + _READING + test + _PASSING_ON).encode()
    for name, test in ((BEFORE, _BEFORE), (AFTER, _AFTER))
}
