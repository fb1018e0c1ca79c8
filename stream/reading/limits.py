"""Input past these limits is refused. All are far above real use."""

TEXT_BYTES = 1 << 20
ROW_CHARACTERS = 4 << 20  # a line, a JSON record or a Kafka value
JSON_DEPTH = 64
EXPANSION = 200  # of a compressed file; real exports expand 3 to 30 times
SMALL_BYTES = 16 << 20  # how far any compressed file may expand
WORKBOOK_BYTES = 1 << 30  # unzipped
SHEET_CELLS = 50_000_000

ROW_TOO_LONG = f"the row is longer than the limit of {ROW_CHARACTERS:,} characters"
TOO_DEEP = f"the JSON is nested deeper than the limit of {JSON_DEPTH} levels"
