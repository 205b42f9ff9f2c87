"""Calls that write into an output of their own."""

from collections.abc import Callable
from typing import Any


def warmed(call: Callable[[], Any]) -> Callable[[], Any]:
    """Make the call once, so that mapping its output's pages is not timed."""
    call()
    return call
