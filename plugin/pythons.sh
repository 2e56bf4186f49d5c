# shellcheck shell=sh
# Sourced by plugin/cavefilter and scripts/install, which both need a Python 3.11 or later.

# Calls the function $1 with each Python on this machine, the default one first, until it succeeds.
# A desktop app's PATH may lack the folders of Homebrew, python.org and uv, so they are tried too.
first_python() {
    command -v python3 >/dev/null 2>&1 && "$1" python3 && return
    folders=$PATH:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin:
    while [ "$folders" ]; do
        folder=${folders%%:*} folders=${folders#*:}
        # A relative folder would be in whatever project is open.
        case $folder in /*) ;; *) continue ;; esac
        for python in "$folder"/python3.[1-9][0-9] "$folder/python3" "$folder/python"; do
            [ -x "$python" ] && "$1" "$python" && return
        done
    done
    return 1
}
