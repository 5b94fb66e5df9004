"""Failures that the user can mend. Each message is one line: the cause, then the remedy."""


class MoETrackError(Exception):
    """Base of every error that moetrack raises on purpose."""


class InputError(MoETrackError, ValueError):
    """A box, picture, file or setting cannot be used."""


class ModelError(MoETrackError):
    """Weights, an exported model or an engine are missing, damaged or made for something else."""


class DeviceError(MoETrackError, RuntimeError):
    """A device, or a library that drives it, is missing or has failed."""
