"""The ``relu-lit`` command."""

import argparse
import sys

from relu_lit.publish.errors import PublishError


def main() -> int:
    from relu_lit.publish.refresh import refresh
    from relu_lit.publish.source import CHAPTERS

    parser = argparse.ArgumentParser(prog="relu-lit")
    commands = parser.add_subparsers(required=True)
    commands.add_parser("refresh").add_argument("chapters", nargs="*")
    try:
        for chapter in parser.parse_args().chapters or CHAPTERS:
            print(chapter, "updated" if refresh(chapter) else "unchanged")
    except PublishError as error:
        print(getattr(error, "details", ""), f"relu-lit: {error}", sep="\n", file=sys.stderr)
        return 1
    return 0
