"""How much of one document is read. Past any of these, it gets an empty text and the reason."""

PAGES = 5000  # of a PDF
CHARACTERS = 16_000_000
UNPACKED_BYTES = 128 << 20  # of the parts that hold text; pictures are never unpacked
SECONDS = 60
MEMORY_BYTES = 2 << 30
