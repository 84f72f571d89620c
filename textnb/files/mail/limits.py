"""How much of one message is read in full. Past any of these, it is read as far as it can be, and marked."""

MESSAGE_BYTES = 64 << 20
HEADER_BLOCK_BYTES = 1 << 20
ENCODED_WORDS = 2000  # in the headers, since the charset of each may have to be guessed
PARTS = 1000
DEPTH = 20
LINES = 200_000  # of a multipart body that are not plainly content, since the parser makes an object of each
HTML_CHARACTERS = 250_000  # that are parsed as trees
HTML_STEPS = 10_000_000  # the depth of each tag, summed, which is what parsing may cost
HTML_STEPS_EVER = 100_000_000  # even to find the identity that a store of format 1 has for the message
FORWARDED = 20  # attached messages whose subject and sender are read
FIELD_CHARACTERS = 1_000_000

# The standard library takes quadratic time over one header's value, so it is given only this much of it.
HEADER_CHARACTERS = 4096
CONTENT_HEADER_CHARACTERS = 1000  # each part has these
