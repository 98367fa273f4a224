"""At the root, so that it also applies to `pytest --nbval book`."""

from pathlib import Path


def pytest_terminal_summary(terminalreporter):
    files = (Path(report.location[0]) for report in terminalreporter.getreports("failed"))
    if chapters := sorted({file.stem for file in files if file.suffix == ".ipynb"}):
        terminalreporter.write_line(
            "A chapter no longer gives its stored outputs. If the change is meant, store the new "
            f"ones with: relu-lit refresh {' '.join(chapters)}"
        )
