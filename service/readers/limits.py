"""What the reader refuses, so that no input can take all the memory or disk."""

# One row, line, record or file. A long novel has about three million.
MAX_ROW_CHARACTERS = 16_000_000
# A PostgreSQL index entry holds about 2,700 bytes, and a character takes up to four.
MAX_ID_CHARACTERS = 500
MAX_NESTING = 100
# A workbook's sheet is held whole, as a rectangle of 32 bytes a cell.
MAX_SHEET_CELLS = 20_000_000
# Attachments make mail large. Few servers carry more than this.
MAX_MAIL_BYTES = 64 * 2**20
# A BibTeX file is parsed whole.
MAX_BIBTEX_CHARACTERS = 64_000_000
MAX_ARCHIVE_ENTRIES = 100_000
MAX_PDF_PAGES = 2_000
# The unpacked markup of one PDF or Word file, without its pictures. Parsed, it takes 20 times that.
MAX_DOCUMENT_BYTES = 32 * 2**20

# Prose packs about 4 to 1 and repetitive exports 30 to 1. Only a bomb nears 1,000 to 1.
MAX_EXPANSION = 100
ALWAYS_UNPACKED_BYTES = 128 * 2**20

TOO_LONG = f"is longer than the limit of {MAX_ROW_CHARACTERS:,} characters"
TOO_LARGE = f"unpacks to more than the limit of {MAX_DOCUMENT_BYTES // 2**20} MB for one document"
TOO_DEEP = f"is nested more than {MAX_NESTING} levels deep, which is the limit"
TOO_PACKED = (
    f"unpacks to over {ALWAYS_UNPACKED_BYTES // 2**20} MB and over {MAX_EXPANSION} times its size, "
    "which is the limit"
)


def unpacked_limit(packed_bytes: int) -> int:
    return max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed_bytes)


def is_nested_beyond(value: object, levels: int) -> bool:
    """Of parsed JSON. It goes a level at a time, since recursion would be the thing to fail."""
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(levels):
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)
