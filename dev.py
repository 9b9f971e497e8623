"""Try faqcluster with nothing but Python: each command first sets up what it needs in .venv.

python dev.py demo [--serve]
python dev.py test [pytest arguments]    (-n 0 runs them in one process)
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
COMMANDS = {
    "demo": (".", ["faqcluster", "demo"]),
    # A test file stays with one worker, so the server, browser or Rasa that its tests share starts once.
    "test": (".[test]", ["pytest", "--numprocesses=2", "--dist=loadfile"]),
}
"""What each one installs, and the module that it runs."""


def install(command, requirement):
    """Install once for each version of pyproject.toml. The install is editable, so other changes need none."""
    stamp = VENV / f"installed-for-{command}"
    version = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and stamp.exists() and stamp.read_text() == version:
        return
    print(f"Installing faqcluster into {VENV}. The first time takes a few minutes.", file=sys.stderr)
    if not PYTHON.exists() or subprocess.run([PYTHON, "-m", "pip", "--version"], capture_output=True).returncode:
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", requirement]
    if subprocess.call(pip, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's reason is above. To start afresh, delete .venv.")
    stamp.write_text(version)


def main(command=None, *arguments):
    if command not in COMMANDS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036 - this runs before pip could say so
        sys.exit(f"faqcluster needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
    requirement, module = COMMANDS[command]
    install(command, requirement)
    os.chdir(ROOT)
    os.environ["PATH"] = f"{PYTHON.parent}{os.pathsep}{os.environ.get('PATH', '')}"
    line = [str(PYTHON), "-m", *module, *arguments]
    if os.name == "nt":
        sys.exit(subprocess.call(line))
    os.execv(PYTHON, line)  # so that signals reach the command itself


if __name__ == "__main__":
    main(*sys.argv[1:])
