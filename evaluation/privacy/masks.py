"""What a mask looks like: `[CARD_1]`, and `[CARD_1_2]` for that card written another way."""

import re

MASK = re.compile(r"\[(?P<value>(?P<kind>EMAIL|PHONE|CARD|IBAN|SSN|IP|SECRET)_\d+)(?:_\d+)?\]")


def mask_for(kind: str, number: int, spelling: int = 1) -> str:
    return f"[{kind.upper()}_{number}{f'_{spelling}' if spelling > 1 else ''}]"


def masks_in(text: str) -> list[str]:
    return [found[0] for found in MASK.finditer(text)]


def between_masks(text: str) -> list[str]:
    """The text before, between and after the masks."""
    return MASK.split(text)[:: MASK.groups + 1]
