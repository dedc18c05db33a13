"""This module writes cues as TTML, with ttconv, and as ASS, with pysubs2."""

import re
from fractions import Fraction
from xml.etree import ElementTree

from stenopool.formats.cues import cues
from stenopool.formats.layout import Layout
from stenopool.formats.stream import TranscriptStream
from stenopool.formats.subtitles import labelled_cues
from stenopool.formats.word_document import NOT_IN_XML

_IMSC_TEXT_PROFILE = "http://www.w3.org/ns/ttml/profile/imsc1.1/text"
_MARGIN_PERCENT = 10
# ASS has no escapes that every player knows, so braces become the full-width ones that look alike.
_ASS_BRACES = str.maketrans("{}", "｛｝")
_ASS_ESCAPE = re.compile(r"(?<=\\)(?=[Nnh])")


def ttml(stream: TranscriptStream, layout: Layout) -> str:
    from ttconv import model
    from ttconv import style_properties as styles
    from ttconv.imsc.writer import from_model

    def percent(value: float) -> object:
        return styles.LengthType(value, styles.LengthType.Units.pct)

    document, style = model.ContentDocument(), styles.StyleProperties
    document.set_lang(stream.head.language or "")
    document.set_content_profiles({_IMSC_TEXT_PROFILE})
    document.put_region(region := model.Region("bottom", document))
    margin, rest = percent(_MARGIN_PERCENT), percent(100 - 2 * _MARGIN_PERCENT)
    region.set_style(style.Origin, styles.CoordinateType(margin, margin))
    region.set_style(style.Extent, styles.ExtentType(rest, rest))
    region.set_style(style.DisplayAlign, styles.DisplayAlignType.after)
    region.set_style(style.TextAlign, styles.TextAlignType.center)
    document.set_body(body := model.Body(document))
    body.push_child(division := model.Div(document))
    for cue in labelled_cues(stream, layout):
        division.push_child(paragraph := model.P(document))
        paragraph.set_region(region)
        paragraph.set_begin(Fraction(cue.start, 1000))
        paragraph.set_end(Fraction(cue.end, 1000))
        for number, line in enumerate(cue.text.split("\n")):
            if number:
                paragraph.push_child(model.Br(document))
            paragraph.push_child(span := model.Span(document))
            span.set_style(style.BackgroundColor, styles.NamedColors.black.value)
            span.push_child(model.Text(document, NOT_IN_XML.sub(" ", line)))
    markup = ElementTree.tostring(from_model(document).getroot(), encoding="unicode")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{markup}\n'


def ass(stream: TranscriptStream, layout: Layout) -> str:
    from pysubs2 import SSAEvent, SSAFile

    file = SSAFile()
    for cue in cues(stream, layout):
        lines = (_ASS_ESCAPE.sub("\N{WORD JOINER}", line.translate(_ASS_BRACES)) for line in cue.lines)
        name = cue.speaker or ("" if cue.channel is None else f"Channel {cue.channel}")
        file.append(SSAEvent(cue.start, cue.end, "\\N".join(lines), name=name.replace(",", ";")))
    return file.to_string("ass")
