# SPDX-License-Identifier: MIT
"""An exception as the error of a job, and an answer that did not count."""
import logging
import os
import traceback

from ._core import ERROR_MAX, Event

PACKAGE = os.path.dirname(__file__)

log = logging.getLogger("timewheel")


class NoHandler(Exception):
    """Reported for a key that begins with none of the worker's prefixes."""


def _headline(error: BaseException) -> str:
    kind = type(error)
    name = kind.__qualname__
    if kind.__module__ not in ("builtins", "__main__"):
        name = f"{kind.__module__}.{name}"
    try:
        message = str(error)[:ERROR_MAX]
    except BaseException:
        message = "(its message cannot be shown)"
    return f"{name}: {message}" if message else name


def describe(error: BaseException) -> str:
    """Its type and message, and then as many of its calls as fit, from the innermost out."""
    if isinstance(error, NoHandler):
        return str(error)
    text = _headline(error)
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        code = frame.f_code
        if os.path.dirname(code.co_filename) == PACKAGE:
            continue
        longer = f"{text}\n    at {code.co_qualname} ({code.co_filename}:{line})"
        if len(longer.encode(errors="surrogatepass")) > ERROR_MAX:
            break
        text = longer
    return text


def warn_of_answer(event: Event, refusal: OSError | None) -> None:
    if refusal:
        log.warning("could not answer for %r: %s", event.key, refusal)
    else:
        log.warning("lost the lease on %r, so its result is ignored", event.key)
