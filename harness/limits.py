"""Limits on input. Past one, captionbench refuses quickly; docs/limits.md lists them."""

MESSAGE_BYTES = 4 * 2**20
POST_BYTES = 64 * 2**10  # a caption post, or an EBU-TT Live document
MESSAGES_PER_SECOND = 1_000  # per stream, averaged over ten seconds
CHARACTERS_PER_SECOND = 2_000_000  # likewise
SEGMENT_WORDS = 20_000
LINE_BYTES = 32 * 2**20
REDIRECTS = 5  # in one attempt to connect, or one request
RATE_LIMIT_WAIT_S = 75  # for a connection that the account's limit refuses
STREAMS = 20_000
CLIP_HOURS = 24
GAP_HOURS = 1  # of silence that a recording's timestamps ask for
TEXT_FILE_BYTES = 2**30
TOML_CHARACTERS = 2**20
VOCABULARY_TERMS = 100_000  # in one file
NESTING = 32
HOLD_S = 120  # for which a captioner may hold the media that it returns
HORIZON_S = 600
TTML_RUNS_AT_ONCE = 1_000  # pieces of text on the screen
PLAYLIST_BYTES = 4 * 2**20  # of live HLS, as are the next four
MEDIA_SEGMENT_BYTES = 128 * 2**20
SUBTITLE_SEGMENT_BYTES = 2**20
FETCH_S = 30
WAITING_CUES = 20_000
CHANNELS = 64  # in one watch
KEPT_MOMENTS = 4  # of each kind, for each watched channel
KEPT_MOMENT_S = 30
