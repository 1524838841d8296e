"""One file for each format that we read or write."""

from threadkeep.formats.documents.reading import read_document
from threadkeep.formats.files import export_file, import_file

__all__ = ["export_file", "import_file", "read_document"]
