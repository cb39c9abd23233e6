"""Reads the text in an image on this machine, with RapidOCR and the models in its wheel."""

import io
import threading
from functools import cache
from typing import Any

from memveil_redaction import InputError

MOST_PIXELS = 50_000_000
_SAME_LINE = 0.5  # of a box's height

_reading = threading.Lock()


def text_in_an_image(data: bytes) -> str:
    """Boxes that stand side by side are one line, so that a value stays with its label and its other digits."""
    with _reading:
        engine = _engine()
        found = engine(_opened(data))
    lines: list[str] = []
    middle = float("-inf")
    for box, text in zip(found.boxes, found.txts, strict=True) if found.txts else ():
        top, bottom = box[:, 1].min(), box[:, 1].max()
        is_beside = abs((top + bottom) / 2 - middle) < _SAME_LINE * (bottom - top)
        lines[-1:] = [f"{lines[-1]} {text}"] if is_beside else [*lines[-1:], text]
        middle = (top + bottom) / 2
    return "\n".join(lines)


def _opened(data: bytes) -> Any:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(data))
        if image.format == "TIFF" and getattr(image, "n_frames", 1) > 1:
            raise InputError("The TIFF has several pages. Save each as an image of its own.")
        if image.width * image.height <= MOST_PIXELS:
            image.load()
            return image
    except InputError:
        raise
    except Image.DecompressionBombError:
        pass
    except (OSError, ValueError, SyntaxError):
        raise InputError("The image is damaged. Save it anew.") from None
    raise InputError(f"The image has over {MOST_PIXELS // 10**6} million pixels. Scale it down.")


@cache
def _engine() -> Any:
    from memveil_redaction._interface import models  # noqa: F401 - it turns ONNX Runtime's telemetry off

    try:
        from rapidocr import RapidOCR
    except ImportError:
        raise InputError("An image needs an extra. Install memveil with [ocr].") from None
    return RapidOCR(params={"Global.log_level": "critical"})
