"""The text of a file that a user saved, in whichever encoding."""

from turbohtml.detect import detect


def decode_text(data: bytes) -> str:
    return data.decode(detect(data).codec or "utf-8").removeprefix("\ufeff")
