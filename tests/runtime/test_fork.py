import subprocess
import sys

SCRIPT = """
import gc, os, signal, sys
import numpy as np
from moetrack import InputError, Tracker

picture = np.random.default_rng(0).integers(0, 256, (120, 160, 3), np.uint8)
tracker = Tracker()
tracker.init(picture, None, (60, 40, 30, 30))
for deed in sys.argv[1:]:
    if not (child := os.fork()):
        signal.alarm(60)
        try:
            exec(deed)
        except InputError as error:
            print(error, flush=True)
        sys.exit()
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
print(tracker.update(picture, None).state)
"""


def test_a_forked_child_exits_cleanly_and_leaves_the_parents_tracker_working():
    deeds = ["pass", "del tracker; gc.collect()", "tracker.close()", "tracker.update(picture, None)"]
    process = subprocess.run([sys.executable, "-c", SCRIPT, *deeds], capture_output=True, text=True)
    refusal = "this tracker was made before the process forked; make a new one in the child"
    assert process.stdout.splitlines() == ["0", "0", "0", refusal, "0", "tracking"], process.stderr
    assert process.returncode == 0
