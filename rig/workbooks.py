"""This module makes workbooks as a spreadsheet program saves them."""

import io

from openpyxl import Workbook


def workbook(*rows, far_cell=None):
    book, file = Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    if far_cell:
        book.active[far_cell] = 1
    book.save(file)
    return file.getvalue()
