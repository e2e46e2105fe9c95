"""Keeps Kiln's log levels in step with the logger `kiln`."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import logging

# What `logging` calls each of Kiln's levels, from `trace` to `off`.
LEVELS = (5, 10, 20, 30, 40, 51)


@cache
def logger() -> logging.Logger:
    import logging  # It takes longer than all the rest of `import kiln`.

    return logging.getLogger("kiln")


@cache
def first_level_from(least: int) -> int:
    return min(sum(level < least for level in LEVELS), len(LEVELS) - 1)


def wanted_level() -> int:
    """The lowest of Kiln's levels that the logger lets through."""
    return first_level_from(logger().getEffectiveLevel())


def show_level(level: int) -> None:
    """Makes a level that a setting has asked for visible, also if the program has not set logging up."""
    import logging

    logger().setLevel(LEVELS[level])
    if not logger().hasHandlers():
        handler = logging.StreamHandler()
        handler.setFormatter(logging.Formatter("%(name)s: %(levelname)s: %(message)s"))
        logger().addHandler(handler)
