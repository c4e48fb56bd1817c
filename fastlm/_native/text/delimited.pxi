# The regular rows of CSV and TSV: those with a cell in each column, which are not the header.

cdef enum Quoting:
    WELL_QUOTED
    STRAY_QUOTE  # text goes on after a closing quote
    UNCLEAR


@cython.final
cdef class DelimitedParser(RecordParser):
    cdef:
        uint8_t delimiter
        bint is_csv
        vector[int] cell_indices  # of each column among the text's cells, or -1
        string heading
        bint skips_header

    def __init__(self, str delimiter, bint is_csv, size_t width, list indices, heading):
        """`indices` are distinct. A row that may repeat the header has `heading` at the first.

        Unless the table `is_csv`, a row with a stray quote is split as if quotes were text.
        """
        self.delimiter = ord(delimiter)
        self.is_csv = is_csv
        self.cell_count = len(indices)
        self.cell_indices.resize(width, -1)
        for cell_index, column in enumerate(indices):
            self.cell_indices[column] = cell_index
        self.skips_header = heading is not None
        self.heading = (heading or "").encode()

    cdef Outcome parse(self, Record* record) noexcept nogil:
        cdef const uint8_t* start = record.p
        cdef size_t i
        if start[0] == c"\n" and self.cell_indices.size() > 1:
            return BLANK
        cdef Quoting quoting = self.split(record, True)
        if quoting == STRAY_QUOTE and not self.is_csv:
            record.p = start
            quoting = self.split(record, False)
            for i in range(self.cell_count if quoting == WELL_QUOTED else 0):
                if is_between(stripped(record.cells[i]), c'"', c'"'):
                    quoting = UNCLEAR
        if quoting != WELL_QUOTED or (self.skips_header and equals(record.cells[0], self.heading)):
            return IRREGULAR
        return REGULAR

    cdef Quoting split(self, Record* record, bint has_quotes) noexcept nogil:
        cdef const uint8_t* p = record.p
        cdef const uint8_t* line_end = find(p, record.end, c"\n")
        cdef const uint8_t* first_end = line_end
        cdef bint hides_delimiter = False
        cdef size_t column
        cdef Cell cell
        for column in range(self.cell_indices.size()):
            if column:
                if p == line_end:
                    return UNCLEAR
                p += 1
            while self.is_csv and p[0] == c" ":
                p += 1
            if has_quotes and p[0] == c'"':
                p = unquote(p + 1, record, &cell)
                if p == NULL:
                    return UNCLEAR
                if p[0] != self.delimiter and p[0] != c"\n":
                    return STRAY_QUOTE
                hides_delimiter |= not self.is_csv and has(cell, self.delimiter)
                if p > line_end:
                    line_end = find(p, record.end, c"\n")
            else:
                cell.start = p
                p = find(p, line_end, self.delimiter)
                cell.size = p - cell.start
            if self.cell_indices[column] >= 0:
                record.cells[self.cell_indices[column]] = cell
        record.p = p
        cdef bint may_join_rows = hides_delimiter and line_end != first_end  # by stray quotes
        return WELL_QUOTED if p == line_end and not may_join_rows else UNCLEAR


cdef const uint8_t* unquote(const uint8_t* p, Record* record, Cell* cell) noexcept nogil:
    """Read the inside of a quoted cell. Return its end, or NULL if the block has none."""
    cdef const uint8_t* quote
    cell.start = record.spare
    while True:
        quote = find(p, record.end, c'"')
        if quote == record.end:
            return NULL
        memcpy(record.spare, p, quote - p + 1)
        record.spare += quote - p
        if quote[1] != c'"':
            cell.size = record.spare - cell.start
            return quote + 1
        record.spare += 1
        p = quote + 2
