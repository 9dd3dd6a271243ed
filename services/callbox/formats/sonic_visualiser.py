"""Annotation layers exported from Sonic Visualiser."""

import math
from xml.etree import ElementTree

from callbox.formats.errors import FormatError
from callbox.formats.labels import clean_label
from callbox.formats.records import AnnotationRecord, ParsedFile


def read_sonic_visualiser(text: str) -> ParsedFile:
    """Parse the boxes, regions and instants of each layer. Frames are at the layer's own sample rate."""
    if "<!ENTITY" in text:
        raise FormatError("XML that defines entities is not read. Export the layer from Sonic Visualiser again.")
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise FormatError("This XML is damaged or cut short.", line=error.position[0]) from error
    if root.tag != "sv":
        raise FormatError("The only XML that Callbox reads is a Sonic Visualiser layer.")
    models = {model.get("dataset"): model for model in root.iterfind("data/model")}
    parsed = ParsedFile("sonic-visualiser")
    for dataset in root.iterfind("data/dataset"):
        model = models.get(dataset.get("id"))
        if model is None or (rate := _parse_attribute(model, "sampleRate")) < 1:
            raise FormatError("A layer does not give its sample rate.")
        parsed.frame_rate = rate
        for point in dataset.iterfind("point"):
            frame = _parse_attribute(point, "frame")
            record = AnnotationRecord(frame / rate, (frame + _parse_attribute(point, "duration", "0")) / rate)
            record.label = clean_label(point.get("label", "")) or None
            if model.get("subtype") == "box":
                record.low_hz = _parse_attribute(point, "value")
                record.high_hz = round(record.low_hz + _parse_attribute(point, "extent"), 6)
            parsed.records.append(record)
    return parsed


def _parse_attribute(element: ElementTree.Element, name: str, default: str = "") -> float:
    try:
        value = float(element.get(name, default))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise FormatError(f"The {name} of a {element.tag} is missing or not a number.")
    return value
