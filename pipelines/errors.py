"""The failures that users are told about in a sentence, without a traceback."""

import errno

FULL_DISK = frozenset({errno.ENOSPC, errno.EDQUOT, errno.EFBIG})


class JostleError(Exception):
    """A job could not finish: a model did not download, the disk is full, the worker died."""


class InputError(JostleError):
    """The input is at fault. The message names the file or field, the cause and the remedy."""


class DivergedError(JostleError):
    """A simulation's numbers ran away."""
