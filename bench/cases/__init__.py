"""A module for each operation. It defines:

CASES: dict[str, Callable[[], Case]]   the listed rows by name, each built only if it is selected
draw(rng) -> tuple[str, Case]          a random case, for the sweep
"""
