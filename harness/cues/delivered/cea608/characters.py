"""The characters of CEA-608, by their codes without parity."""

# ASCII, but for ten places.
BASIC = {code: chr(code) for code in range(0x20, 0x7F)} | dict(
    zip(b"*\\^_`{|}~\x7f", "áéíóúç÷Ññ█", strict=True)
)
# After 0x11, from 0x30. The space is the transparent one.
SPECIAL = "®°½¿™¢£♪à èâêîôû"
# After 0x12 or 0x13, from 0x20. Each replaces the plain character that was sent before it.
EXTENDED = {
    0x12: "ÁÉÓÚÜü‘¡*'—©℠•“”ÀÂÇÈÊËëÎÏïÔÙùÛ«»",
    0x13: "ÃãÍÌìÒòÕõ{}\\^_|~ÄäÖöß¥¤┃ÅåØø┏┓┗┛",
}
COLUMNS = 32  # characters in a row
