//! The tables of an archive, put together again from the lines that its index holds.

use std::ops::Range;

use super::{Passage, Snapshot};
use crate::message::{Place, Source};
use crate::{Result, fields, prose};

/// No more of a document is read, since all of it is held in memory.
pub(crate) const MAX_ROWS: usize = 200_000;
const MAX_COLUMNS: usize = 200;

pub(crate) struct Row {
    pub source: Source,
    /// The column and the bytes of each cell that is filled.
    cells: Vec<(usize, Range<usize>)>,
}

pub(crate) struct Table {
    pub columns: Vec<String>,
    /// There are at least two.
    pub rows: Vec<Row>,
    /// Its document goes on past [`MAX_ROWS`].
    pub is_cut: bool,
}

/// The columns on a page are guessed from its layout, and a table that goes on over the page would lose rows.
pub(super) fn may_be_in(place: &Place) -> bool {
    place.page.is_none()
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells().find(|(own, _)| *own == column).map_or("", |(_, text)| text)
    }

    /// Those that are filled, each after its column.
    pub fn cells(&self) -> impl ExactSizeIterator<Item = (usize, &str)> {
        self.cells.iter().map(|(column, place)| (*column, &self.source.quote[place.clone()]))
    }
}

impl Table {
    /// Lines right `above` the `first` that has several fields may be rows with one cell filled.
    fn new(mut above: Vec<Source>, first: Source, is_cut: bool) -> Self {
        let (mut this, mut rows) = (Self { columns: Vec::new(), rows: Vec::new(), is_cut }, Vec::new());
        let mut next = first.place.line;
        this.push(first.clone());
        while let Some(line) = above.pop_if(|line| {
            let is_next_to = line.place.row.is_some() || line.place.paragraph.is_none() && line.place.line + 1 == next;
            is_next_to && this.has_column_of(line) && line.place.sheet == first.place.sheet
        }) {
            next = line.place.line;
            rows.push(line);
        }
        rows.into_iter().for_each(|line| this.push(line));
        this.rows.reverse();
        this
    }

    fn has_column_of(&self, line: &Source) -> bool {
        fields::named(&line.quote)
            .iter()
            .any(|(name, _)| !name.is_empty() && self.columns.iter().any(|own| own == name))
    }

    fn goes_on_with(&self, line: &Source) -> bool {
        let (first, place) = (&self.rows[0].source.place, &line.place);

        (&first.sheet, &first.heading) == (&place.sheet, &place.heading)
            && (place.row.is_some() && fields::name_and_value(&line.quote).is_some() || self.has_column_of(line))
    }

    fn push(&mut self, source: Source) {
        let mut cells = Vec::<(usize, _)>::new();
        for (name, value) in fields::named(&source.quote).into_iter().take(MAX_COLUMNS) {
            // Two columns may have one name.
            let is_it =
                |column: &usize| self.columns[*column] == name && cells.iter().all(|(taken, _)| taken != column);
            let column = (0..self.columns.len()).find(is_it).unwrap_or(self.columns.len());
            if column < MAX_COLUMNS {
                self.columns.extend((column == self.columns.len()).then(|| name.into()));
                cells.push((column, value));
            }
        }
        self.rows.push(Row { source, cells });
    }
}

/// Each line of the passages. A row that was cut for its length is one again.
fn lines(passages: &[Passage]) -> impl Iterator<Item = Source> {
    let is_same_row = |a: &Passage, b: &Passage| a.place.row.is_some() && a.place == b.place;
    passages.chunk_by(is_same_row).filter(|run| may_be_in(&run[0].place)).flat_map(|run| {
        let whole = Source { quote: run.iter().map(|piece| piece.text.as_str()).collect(), ..run[0].source() };
        Vec::from_iter(whole.lines())
    })
}

impl Snapshot {
    pub(crate) fn has_tables(&self) -> bool {
        self.outlines().any(|(_, outline)| outline.has_table)
    }

    /// The keys of the documents that have a table, and each of `terms` in their text or, with any ending, in their path.
    pub(crate) fn with_tables(&self, terms: &[String]) -> Result<Vec<&str>> {
        let mut keys = Vec::new();
        'documents: for (key, _) in self.outlines().filter(|(_, outline)| outline.has_table) {
            let titled = super::terms(key);
            for term in terms {
                if !titled.iter().any(|own| prose::differ_in_ending(own, term)) && !self.mentions(key, term)? {
                    continue 'documents;
                }
            }
            keys.push(key.as_str());
        }
        Ok(keys)
    }

    pub(crate) fn tables(&self, key: &str) -> Result<Vec<Table>> {
        let passages = self.passages(key, 0..MAX_ROWS + 1)?;
        let (mut tables, mut is_open, mut above) = (Vec::<Table>::new(), false, Vec::new());
        for line in lines(&passages) {
            match tables.last_mut().filter(|last| is_open && last.goes_on_with(&line)) {
                Some(table) => table.push(line),
                None if fields::is_row(&line.quote) => {
                    tables.push(Table::new(std::mem::take(&mut above), line, passages.len() > MAX_ROWS));
                    is_open = true;
                }
                None => {
                    // A note among the rows of a sheet does not end it.
                    is_open &= line.place.row.is_some();
                    above.extend(fields::name_and_value(&line.quote).is_some().then_some(line));
                }
            }
        }
        tables.retain(|table| table.rows.len() > 1);
        Ok(tables)
    }
}
