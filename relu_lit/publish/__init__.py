"""The command line, and the machinery that executes and publishes chapters."""

# JupyterLab brings this optional helper of jsonschema, which no notebook needs. It takes two
# seconds to load, so the processes that we start go without it.
SLOW_EXTRA = "rfc3987_syntax"
