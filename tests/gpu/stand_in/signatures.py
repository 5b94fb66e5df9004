"""Holds a stand-in class to the names and arguments of the class with its name in TensorRT-RTX's real bindings."""

import functools
import re
from inspect import Parameter, Signature, isfunction

import tensorrt_rtx

PYTHON_TYPES = {"SupportsInt": int, "Buffer": bytes, "buffer": bytes} | {
    kind.__name__: kind for kind in (bool, int, list, str, tuple)
}


def overloads(function):
    """pybind11 records them only in the docstring. Each is a list of name, type and default, without `self`."""
    return [
        re.findall(r"(\w+): (?:[\w.]+(?:\.|::))?([A-Za-z]\w*)( = )?", parameters)[1:]
        for parameters in re.findall(r"^(?:\d+\. )?\w*\((\w+: .*)\) -> ", function.__doc__, re.MULTILINE)
    ]


def fits(overload, arguments, keywords):
    signature = Signature(
        Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None if default else Parameter.empty)
        for name, _, default in overload
    )
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError:
        return False
    return all(is_a(given[name], kind) for name, kind, _ in overload if name in given)


def is_a(value, kind):
    if kind in PYTHON_TYPES:
        return isinstance(value, PYTHON_TYPES[kind])
    return any(base.__name__ == kind for base in type(value).__mro__)


def check(real, arguments, keywords):
    if not any(fits(overload, arguments, keywords) for overload in overloads(real)):
        raise TypeError(f"the real bindings refuse these arguments: {real.__doc__.splitlines()[0]}")


def like_the_real_one(stand_in):
    real = getattr(tensorrt_rtx, stand_in.__name__)

    def checked(name, method):
        real_method = getattr(real, name)

        @functools.wraps(method)
        def call(self, *arguments, **keywords):
            check(real_method, arguments, keywords)
            return method(self, *arguments, **keywords)

        return call

    def set_attribute(self, name, value):
        if not name.startswith("_"):
            check(getattr(real, name).fset, [value], {})
        object.__setattr__(self, name, value)

    for name, member in list(vars(stand_in).items()):
        if isfunction(member) and not name.startswith("_"):
            setattr(stand_in, name, checked(name, member))
    stand_in.__setattr__ = set_attribute
    return stand_in
