"""Characters that would steer a terminal or a picture, and how they are shown instead."""

import re

CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]")


def printable(text: object) -> str:
    return CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))
