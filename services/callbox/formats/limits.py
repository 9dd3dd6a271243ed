"""Size limits for one file or one import."""

MAX_BYTES = 100 * 1024 * 1024
MAX_ROWS = 500_000
MAX_COLUMNS = 10_000
MAX_CELLS = 20_000_000
# Text that occurs once in a file, such as a column name, is stored with every annotation that has it.
MAX_STORED_CHARACTERS = 300_000_000
MAX_FILES = 20_000
