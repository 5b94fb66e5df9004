"""Whichever of TensorRT and TensorRT-RTX is installed. Their bindings differ in little but the module's name."""

import importlib
import importlib.util
import logging
from collections import deque
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from moetrack.runtime.errors import DeviceError

Product = Literal["TensorRT", "TensorRT-RTX"]

MODULES: dict[Product, str] = {"TensorRT": "tensorrt", "TensorRT-RTX": "tensorrt_rtx"}
OLDEST_TENSORRT = (10, 3)


@dataclass(frozen=True)
class Library:
    product: Product
    bindings: Any
    logger: Any
    """TensorRT keeps the first logger that it is given for the life of the process, so there is just one."""
    errors: deque[str]

    @property
    def version(self) -> str:
        return str(self.bindings.__version__)

    def create(self, kind: Literal["Builder", "Runtime"]) -> Any:
        self.errors.clear()
        try:
            return getattr(self.bindings, kind)(self.logger)
        except TypeError:  # how the bindings report that the library gave them a null pointer
            raise DeviceError(
                f"{self.product} cannot start ({self.explanation()}); "
                "install the build of it for your driver's CUDA version, as docs/gpu.md describes"
            ) from None

    def explanation(self) -> str:
        """What the library has logged since it was last asked; its calls return only None or False."""
        messages = "; ".join(self.errors)
        self.errors.clear()
        return messages or "no reason given"


def installed_products() -> list[Product]:
    return [product for product, module in MODULES.items() if importlib.util.find_spec(module)]


@cache
def load_library(product: Product) -> Library:
    try:
        bindings = importlib.import_module(MODULES[product])
    except (ImportError, OSError) as error:
        raise DeviceError(f"{product} cannot be imported ({error}); install it as docs/gpu.md describes") from None
    if product == "TensorRT" and tuple(map(int, bindings.__version__.split(".")[:2])) < OLDEST_TENSORRT:
        raise DeviceError(f"TensorRT {bindings.__version__} is too old; install 10.3 or later (JetPack 6.1 or later)")
    errors: deque[str] = deque(maxlen=3)

    class Logger(bindings.ILogger):  # type: ignore[misc, name-defined]
        def log(self, severity: Any, message: str) -> None:
            if int(severity) <= int(bindings.ILogger.ERROR):
                errors.append(" ".join(message.split()))
            elif int(severity) == int(bindings.ILogger.WARNING):
                logging.getLogger("moetrack").warning("%s: %s", product, message)

    return Library(product, bindings, Logger(), errors)
