"""Our own command names and flag. Any other first word is a program to run."""

NO_COMPACT = "--no-compact"

# Name -> module in cavefilter.commands, which defines a click command `<name>_command`.
SUBCOMMANDS = {
    "init": "install",
    "uninstall": "install",
    "doctor": "install",
    "hook": "hook",
    "rewrite": "hook",
    "harmless": "hook",
    "recall": "stored",
    "cuts": "cuts",
    "purge": "stored",
    "config": "config",
    "off": "config",
    "on": "config",
    "bill": "reports",
    "tune": "tune",
    "gain": "reports",
    "replay": "reports",
    "pipe": "pipe",
    "filters": "filters",
    "trust": "filters",
    "outline": "outline",
    "terse": "prose",
    "compress": "prose",
    "crew": "prose",
    "proxy": "proxy",
    "wrap": "proxy",
}
