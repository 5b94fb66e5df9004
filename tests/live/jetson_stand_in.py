"""Stands in for gst-launch-1.0 and gst-inspect-1.0 on a Jetson: jetson_stand_in.py FOLDER TOOL ARGUMENTS.

It holds a pipeline to the properties and the caps of NVIDIA's plug-in, then runs it with OpenH264 in that place.
"""

import os
import sys
from pathlib import Path

PROPERTIES = ("disable-dpb", "drop-frame-interval", "enable-max-performance", "num-extra-surfaces")

folder, tool, *words = sys.argv[1:]
if "--exists" in words:
    os.execv(tool, [tool, *words])
if tool.endswith("inspect-1.0"):
    sys.exit(print("Element Properties:", *(f"  {name:20}: Its description" for name in PROPERTIES), sep="\n"))

Path(folder, "pipeline").write_text(" ".join(words))
first = words.index("nvv4l2decoder")
last = words.index("!", first)
assert all(setting.partition("=")[0] in PROPERTIES for setting in words[first + 1 : last])
decoder = "identity error-after=1 ! openh264dec" if Path(folder, "broken").exists() else "openh264dec"
words[first:last] = f"video/x-h264,stream-format=byte-stream,alignment=au ! {decoder}".split()
os.execv(tool, [tool, *("videoconvert" if word == "nvvidconv" else word for word in words)])
