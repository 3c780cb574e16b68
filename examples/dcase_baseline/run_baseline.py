"""Runs the DCASE baseline's own script, and copies its final score to where a study looks."""

import json
import re
import subprocess
import sys
from pathlib import Path

SCORE = re.compile(r"test/student/psds_score_scenario1\W+(\d*\.\d+)")
"""The row of the table that the baseline prints after testing. Change it to suit your recipe."""

config, folder = sys.argv[1:]
words = [sys.executable, "train_sed.py", "--conf_file", config, "--log_dir", folder]
found = None
with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as baseline:
    for line in baseline.stdout or ():
        print(line, end="")
        found = SCORE.search(line) or found
if baseline.returncode or not found:
    sys.exit(baseline.returncode or f"The baseline printed no line like {SCORE.pattern}.")
# The baseline's "test" is DCASE's development test set, which it does not select models on.
Path(folder, "scores.json").write_text(json.dumps({"test_psds1": float(found[1])}))
