import openpyxl
import pytest

from fslib import read_table


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a file, or a dict of sheets to a workbook."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        if isinstance(content, dict):
            book = openpyxl.Workbook()
            book.remove(book.active)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path := path.with_suffix(".xlsx"))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    def read(frame, target="y", tail="", **options):
        return read_table(save(frame.to_csv(index=False) + tail), target, **options)

    return read
