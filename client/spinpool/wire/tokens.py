"""What a token may look like."""

import re


def check_token(token: str) -> None:
    if not re.fullmatch(r"[!-~]+", token):
        raise ValueError("must be printable ASCII with no spaces, since it goes in a header")
