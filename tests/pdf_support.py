"""Writes small PDFs in which ASCII is half an em wide, and every other character a whole one.

No font is embedded, so Han glyphs are empty. PDFium passes over such text where it is one
character long, turned, or the same as the line above.
"""


def column(lines, left=72, top=760, size=12, leading=17):
    """A leading space indents a line by half an em, and an empty line leaves a gap."""
    return [
        (line.lstrip(" "), left + (len(line) - len(line.lstrip(" "))) * size / 2, y, size)
        for n, line in enumerate(lines)
        for y in [top - n * leading]
        if line
    ]


def pdf(pages, *, names=str, codes=ord, turned=False):
    """Each page is a list of (text, x, y, size), with letter spacing in ems as a fifth item.

    `codes` numbers a character's glyph, and `names` says what the font's map calls it. With
    `names=None` the font has no map.
    """
    pages = list(pages)
    used = sorted({character for page in pages for text, *_ in page for character in text})
    code = {character: b"%04x" % (codes(character) & 0xFFFF) for character in used}

    def shown(text, x, y, size, spacing=0):
        between = b">%d<" % (-1000 * spacing) if spacing else b""
        glyphs = between.join(code[character] for character in text)
        return b"BT/F %g Tf %g %g Td[<%b>]TJ ET\n" % (size, x, y, glyphs)

    def stream(data):
        return b"<</Length %d>>stream\n%b\nendstream" % (len(data), data)

    pairs = [(code[c], names(c).encode("utf-16-be").hex().encode()) for c in used if names]
    widths = b"".join(b"%d[500]" % int(code[c], 16) for c in used if c.isascii())
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Count %d/Kids[%b]>>"
        % (len(pages), b" ".join(b"%d 0 R" % (5 + 2 * n) for n in range(len(pages)))),
        b"<</Type/Font/Subtype/Type0/BaseFont/Plain/Encoding/Identity-H%b/DescendantFonts[<<"
        b"/Type/Font/Subtype/CIDFontType2/BaseFont/Plain/DW 1000/W[%b]/CIDToGIDMap/Identity"
        b"/CIDSystemInfo<</Registry(Adobe)/Ordering(Identity)/Supplement 0>>/FontDescriptor<<"
        b"/FontName/Plain/Flags 4/FontBBox[0 -200 1000 900]/Ascent 880/Descent -120>>>>]>>"
        % (b"/ToUnicode 4 0 R" if names else b"", widths),
        stream(b"".join(b"1 beginbfchar <%b> <%b> endbfchar\n" % pair for pair in pairs)),
    ]
    paper = b"842 595]/Rotate 90" if turned else b"595 842]"
    for page in pages:
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 %b/Contents %d 0 R"
            b"/Resources<</Font<</F 3 0 R>>>>>>" % (paper, len(objects) + 2)
        )
        turn = b"0 1 -1 0 842 0 cm\n" if turned else b""
        objects.append(stream(turn + b"".join(shown(*piece) for piece in page)))
    data = bytearray(b"%PDF-1.4\n")
    table = bytearray(b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1))
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%b\nendobj\n" % (number, body)
    end = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % (len(objects) + 1, len(data))
    return bytes(data + table + end)
