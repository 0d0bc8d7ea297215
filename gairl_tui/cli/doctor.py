"""`gairl doctor`."""

from typer import Exit

from gairl_tui.cli.options import Json
from gairl_tui.cli.output import print_json


def doctor(as_json: Json = False) -> None:
    """Check the simulators, the terminal, the display and the cores, and say how to mend each."""
    from gairl_tui.checkup import examine

    findings = []
    for finding in examine():
        findings.append(finding)
        if not as_json:
            print(f"{finding.verdict:<6} {finding.subject:<16} {finding.found}", flush=True)
            if finding.remedy:
                print(f"{'':<23} {finding.remedy}")
    if as_json:
        print_json([finding._asdict() for finding in findings])
    if any(finding.verdict == "broken" for finding in findings):
        raise Exit(1)
