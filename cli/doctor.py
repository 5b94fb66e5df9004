"""`moetrack doctor`."""

from typing import Annotated

import typer

from moetrack.cli.printing import print_json


def doctor(as_json: Annotated[bool, typer.Option("--json", help="Print the findings as JSON.")] = False) -> None:
    """Report what this machine has for tracking, with the fix for whatever is wrong."""
    from moetrack.runtime.diagnosis import diagnose

    findings = diagnose()
    if as_json:
        print_json(findings)
        return
    for finding in findings:
        print(f"{'fix' if finding.fix else 'ok':<5}{finding.subject:<14}{finding.found}")
        if finding.fix:
            print(f"{'':<19}-> {finding.fix}")
