"""The systemd units in examples/, as systemd and the command line read them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import need

UNITS = sorted(path for kind in ("service", "timer") for path in Path(__file__).parents[1].glob(f"examples/*/*.{kind}"))


def test_systemd_has_no_complaint(tmp_path):
    analyze = need(shutil.which("systemd-analyze"), "install systemd")
    for unit in UNITS:  # It checks that each program exists.
        text = unit.read_text().replace("/srv/faqcluster/.venv/bin", str(Path(sys.executable).parent))
        (tmp_path / unit.name).write_text(text)
    done = subprocess.run(
        [analyze, "verify", *(tmp_path / unit.name for unit in UNITS)], capture_output=True, text=True
    )
    assert len(UNITS) == 3
    assert done.returncode == 0, done.stderr
    assert "faqcluster" not in done.stderr  # A misspelt key is only a warning.


@pytest.mark.parametrize("unit", [unit for unit in UNITS if unit.suffix == ".service"], ids=lambda unit: unit.name)
def test_a_service_runs_a_command_that_exists(unit, cli):
    [command] = re.findall(r"^ExecStart=\S+/faqcluster (.+)", unit.read_text(), re.MULTILINE)
    assert "Usage" in cli(*command.split(), "--help").out
