"""How much input is accepted. Each limit is well above real use; docs/inputs.md lists them."""

MB = 2**20

WELL_FILE_BYTES = 64 * MB  # unpacked; real wells have 1 to 4 MB
TABLE_BYTES = 512 * MB  # unpacked; GEO's largest inst_info has about 150 MB
TABLE_CELLS = 2_000_000  # kept from one table
WORKBOOK_BYTES = 64 * MB  # unpacked
LONG_TABLE_BYTES = 2048 * MB  # unpacked; a full plate has about 300 MB
PLATE_BYTES = 8192 * MB  # all of a plate's files, unpacked; real plates have 1 GB
LINE_BYTES = 1 * MB
READS_PER_COLOR = 5_000  # in one well; real wells have 20 to 200
READS_PER_PLATE = 250_000_000  # real plates have 10 to 25 million
ARCHIVE_DEPTH = 3  # archives within archives, the outermost included
ARCHIVE_MEMBERS = 5_000_000  # LINCS has 1.7 million wells
ARCHIVE_EXPANSION = 200  # unpacked bytes per packed byte; real wells have 3 to 15
ARCHIVE_FREE_BYTES = 256 * MB  # unpacked bytes before that ratio counts
FOLDER_DEPTH = 16
MATRIX_VALUES = 200_000_000  # read from one GCT or GCTX file


def megabytes(size: int) -> str:
    return f"{size / MB:,.0f} MB"
