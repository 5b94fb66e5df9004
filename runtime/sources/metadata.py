"""Cameras write titles and tags that are not UTF-8, which must not keep a video from opening."""

from typing import Any

import av

ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
"""Keywords for `av.open`. PyAV 19 accepts any bytes by itself, and no longer has the option."""
