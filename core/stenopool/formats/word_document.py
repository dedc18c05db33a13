"""This module writes a transcript as a Word document, with a time and a speaker before each paragraph."""

import io
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from stenopool.formats.stream import TranscriptStream, in_chunks
from stenopool.formats.text import group_paragraphs
from stenopool.formats.timecodes import clock_time, shifted
from stenopool.models.languages import NAMES
from stenopool.segments import Segment, TranscriptData, joined_text, label_of

if TYPE_CHECKING:
    from docx.document import Document

MEDIA_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"

NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_TIME_COLUMN_POINTS = 56


def docx(stream: TranscriptStream, offset_seconds: float) -> bytes:
    """Return the document. Paragraphs are written as raw XML, since python-docx would use too much memory."""
    document = _new_document(_in_xml(stream.head.name or "Transcript"))
    document.core_properties.language = stream.head.language or ""
    document.add_paragraph(_in_xml(_summary(stream.head)), "Subtitle")
    document.add_paragraph()
    document.save(template := io.BytesIO())
    groups = group_paragraphs(shifted(stream, offset_seconds).segments(with_words=False))
    return _with_paragraphs(template, map(_paragraph, groups))


def _paragraph(group: list[Segment]) -> str:
    text, label = _in_xml(joined_text(group)), label_of(group[0])
    is_right_to_left = len(_RIGHT_TO_LEFT.findall(text)) > len(text) / 2
    return (
        f'<w:p><w:pPr><w:pStyle w:val="Transcript"/>{"<w:bidi/>" if is_right_to_left else ""}</w:pPr>'
        + _run(clock_time(group[0].start), '<w:rStyle w:val="Time"/>', after="<w:tab/>")
        + (_run(_in_xml(f"{label}: "), '<w:rStyle w:val="Speaker"/>') if label else "")
        + _run(text, "<w:rtl/>" * is_right_to_left + _language(group[0].language))
        + "</w:p>"
    )


def _language(code: str) -> str:
    """Word checks spelling and chooses fonts by this tag, and has an attribute for each kind of script."""
    tag = quoteattr(code)
    return f"<w:lang w:val={tag} w:eastAsia={tag} w:bidi={tag}/>"


def _run(text: str, properties: str, after: str = "") -> str:
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{escape(text)}</w:t>{after}</w:r>'


def _new_document(title: str) -> "Document":
    """Return a document with named styles, so that a reader can restyle all times or all speakers at once."""
    from docx import Document
    from docx.enum.style import WD_STYLE_TYPE
    from docx.shared import Pt, RGBColor

    document = Document()
    properties = document.core_properties
    properties.title, properties.author, properties.comments = title[:255], "", ""
    for date in properties._element.xpath("dcterms:created | dcterms:modified"):  # The template's own dates.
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


def _summary(transcript: TranscriptData) -> str:
    language = NAMES.get(transcript.language or "", "").title()
    speakers = ", ".join(speaker.name for speaker in transcript.speakers)
    facts = [clock_time(transcript.duration), language, speakers and f"Speakers: {speakers}"]
    return " · ".join(filter(None, [*facts, "Not complete" if transcript.partial else ""]))


def _in_xml(text: str) -> str:
    return NOT_IN_XML.sub(" ", text)


def _with_paragraphs(template: io.BytesIO, paragraphs: Iterator[str]) -> bytes:
    """Repack the archive with the paragraphs, and without timestamps so that the bytes are reproducible."""
    with ZipFile(template) as parts, ZipFile(file := io.BytesIO(), "w") as packed:
        for name in parts.namelist():
            entry = ZipInfo(name)
            entry.compress_type = ZIP_DEFLATED
            with packed.open(entry, "w") as part:
                if name == "word/document.xml":
                    before, last, after = parts.read(name).rpartition(b"<w:p/>")
                    part.write(before)
                    part.writelines(in_chunks(paragraphs))
                    part.write(last + after)
                else:
                    part.write(parts.read(name))
    return file.getvalue()
