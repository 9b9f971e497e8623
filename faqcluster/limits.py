"""The largest inputs that are accepted. docs/production.md states them for users."""

MESSAGE_CHARS = 10_000
EMAIL_CHARS = 200_000
"""A message with its quoted text. What is left without that may have MESSAGE_CHARS."""
BATCH_MESSAGES = 1_000
TAGS = 20
NAME_CHARS = 200
"""A key, or a tag's name or value."""
ANSWER_CHARS = 30_000
PHRASE_CHARS = 1_000
PHRASES = 500
"""Rewordings of the bot's own phrases, and likewise phrases that always hand over."""
FAQS = 20_000
FOLLOW_UPS = 20
"""The FAQs that one FAQ leads on to."""
WORDINGS = 250_000
BUFFERED_MESSAGES = 50_000
"""Held in memory while the database is down."""
REQUEST_BYTES = 4 * 2**20
REQUEST_VALUES = 50_000
"""Texts, numbers, lists and objects in the JSON of one request."""
FILE_BYTES = 50 * 2**20
"""A file that is read whole. Logs in text formats are streamed and may be any size."""
UNPACKED_BYTES = 500 * 2**20
ARCHIVE_FILES = 20_000
REPEATED_CHARS = 100_000_000
"""A workbook stores a text once, however many cells show it. This limits the characters in all the repeats."""
TAGS_IN_PAGE = 200_000
NESTING_IN_PAGE = 200
FETCH_SECONDS = 30
REDIRECTS = 5
LINE_CHARS = 1_000_000
NESTING = 50
