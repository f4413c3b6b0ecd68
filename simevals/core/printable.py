"""Users' text, made safe to show."""

import re

# Control characters but tab and line feed; what XML or UTF-8 cannot hold; and the marks that reverse a line's order.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202d\u202e]")


def printable(text: str) -> str:
    """Each control character is spelled out, as in `\\x1b`, so that it neither acts nor makes two names look alike."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text.replace("\r\n", "\n"))
