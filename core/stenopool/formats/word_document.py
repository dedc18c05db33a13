"""This module writes a transcript as a Word document, with a time and a speaker before each paragraph."""

import io
import re
from typing import TYPE_CHECKING
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from stenopool.formats.text import group_paragraphs
from stenopool.formats.timecodes import clock_time, shifted
from stenopool.models.languages import NAMES
from stenopool.transcript import Transcript, joined_text, label_of

if TYPE_CHECKING:
    from docx.document import Document

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_TIME_COLUMN_POINTS = 56


def docx(transcript: Transcript, offset_seconds: float) -> bytes:
    document = _new_document(_in_xml(transcript.name or "Transcript"))
    document.add_paragraph(_in_xml(_summary(transcript)), "Subtitle")
    # A style is looked up once, since python-docx would search for it in every paragraph.
    spoken, time, speaker = (document.styles[name].style_id for name in ("Transcript", "Time", "Speaker"))
    last = document.add_paragraph()
    for group in group_paragraphs(shifted(transcript, offset_seconds).segments):
        paragraph, text = last.insert_paragraph_before(), _in_xml(joined_text(group))
        paragraph._p.style = spoken
        paragraph.add_run(f"{clock_time(group[0].start)}\t")._r.style = time
        if label := label_of(group[0]):
            paragraph.add_run(_in_xml(f"{label}: "))._r.style = speaker
        words = paragraph.add_run(text)
        if len(_RIGHT_TO_LEFT.findall(text)) > len(text) / 2:
            words.font.rtl = True
            paragraph._p.get_or_add_pPr().append(_right_to_left())
    document.save(file := io.BytesIO())
    return _without_dates(file)


def _new_document(title: str) -> "Document":
    """Return a document with named styles, so that a reader can restyle all times or all speakers at once."""
    from docx import Document
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Pt, RGBColor

    document = Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", ""
    for date in properties._element.xpath("dcterms:created | dcterms:modified"):  # They are the template's.
        properties._element.remove(date)
    document.styles["Normal"].font.name = "Calibri"
    spoken = document.styles.add_style("Transcript", WD_STYLE_TYPE.PARAGRAPH)
    spoken.base_style = document.styles["Normal"]
    spoken.paragraph_format.left_indent = Pt(_TIME_COLUMN_POINTS)
    spoken.paragraph_format.first_line_indent = Pt(-_TIME_COLUMN_POINTS)
    time = document.styles.add_style("Time", WD_STYLE_TYPE.CHARACTER).font
    time.size, time.color.rgb = Pt(9), RGBColor(0x66, 0x66, 0x66)
    document.styles.add_style("Speaker", WD_STYLE_TYPE.CHARACTER).font.bold = True
    document.add_heading(title, 0)
    return document


def _summary(transcript: Transcript) -> str:
    language = NAMES.get(transcript.language or "", "").title()
    speakers = ", ".join(speaker.name for speaker in transcript.speakers)
    facts = [clock_time(transcript.duration), language, speakers and f"Speakers: {speakers}"]
    return " · ".join(filter(None, [*facts, "Not complete" if transcript.partial else ""]))


def _right_to_left() -> object:
    from docx.oxml.parser import OxmlElement

    return OxmlElement("w:bidi")


def _in_xml(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)


def _without_dates(archive: io.BytesIO) -> bytes:
    """Pack the parts again without the time of day, so that the same transcript gives the same bytes."""
    with ZipFile(archive) as dated, ZipFile(file := io.BytesIO(), "w") as undated:
        for name in dated.namelist():
            undated.writestr(ZipInfo(name), dated.read(name), ZIP_DEFLATED)
    return file.getvalue()
