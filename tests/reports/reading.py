"""Reading a page as a browser would."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """rows: the text of each cell of each table row. tags: every element's name."""

    def __init__(self, markup):
        super().__init__()
        self.rows, self.tags, self._pieces, self._cell = [], set(), [], None
        self.feed(markup)
        self.text = " ".join("".join(self._pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self._cell = len(self._pieces)

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self.rows[-1].append(" ".join("".join(self._pieces[self._cell :]).split()))

    def handle_data(self, data):
        self._pieces.append(data)

    def rows_of(self, name):
        """The other cells of each row that has this name, less the empty ones."""
        return [list(filter(None, row[1:])) for row in self.rows if row[0] == name]
