"""Print pip constraints that pin each dependency to its lower bound."""

import sys
import tomllib
from pathlib import Path

for requirement in tomllib.loads(Path("pyproject.toml").read_text())["project"]["dependencies"]:
    sys.stdout.write(requirement.replace(">=", "==", 1) + "\n")
