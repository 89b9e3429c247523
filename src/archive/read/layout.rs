//! A PDF page's text from the places of its letters. The format marks neither words nor tables.

use pdf_extract::{MediaBox, OutputDev, OutputError, Transform};

use super::table;

/// Gaps, in sizes of the font, that part two words, two cells, two lines and two paragraphs.
const WORD_GAP: f64 = 0.1;
const CELL_GAP: f64 = 0.9;
const LINE_GAP: f64 = 0.5;
const PARAGRAPH_GAP: f64 = 1.5;
/// Fonts of pictures give their widths in other units.
const WIDEST_SIGN: f64 = 1.2;
/// A row of two cells explains itself.
const MIN_COLUMNS: usize = 3;
/// Text that runs down further before it goes on to the right is a column of the page, and no cell.
const MAX_CELL_LINES: usize = 6;

/// Text with no wide gap in it.
struct Cell {
    text: String,
    left: f64,
    right: f64,
    baseline: f64,
    size: f64,
}

impl Cell {
    fn is_before(&self, next: &Self) -> bool {
        next.left > self.left && (next.baseline - self.baseline).abs() <= LINE_GAP * self.size.max(next.size)
    }

    fn is_figure(&self) -> bool {
        let count = |is_wanted: fn(char) -> bool| self.text.chars().filter(|sign| is_wanted(*sign)).count();
        count(char::is_numeric) > 0 && count(char::is_numeric) >= count(char::is_alphabetic)
    }

    fn is_year(&self) -> bool {
        matches!(self.text.trim().parse(), Ok(1900..2100))
    }
}

/// Its cells, in the order in which they were drawn.
#[derive(Default)]
pub(super) struct Page(Vec<Cell>);

impl OutputDev for Page {
    fn output_character(
        &mut self,
        place: &Transform,
        width: f64,
        _: f64,
        size: f64,
        text: &str,
    ) -> Result<(), OutputError> {
        let size = size.abs() * place.determinant().abs().sqrt();
        let is_sideways = place.m12.abs() > place.m11.abs();
        let (left, baseline) =
            if is_sideways { (place.m32 * place.m12.signum(), place.m31) } else { (place.m31, place.m32) };
        let new = Cell { text: text.into(), left, right: left + width.min(WIDEST_SIGN) * size, baseline, size };
        let goes_on = |last: &&mut Cell| {
            (new.baseline - last.baseline).abs() <= LINE_GAP * last.size.max(size)
                && new.left >= last.left - size
                && new.left - last.right < CELL_GAP * size
        };
        match self.0.last_mut().filter(goes_on) {
            // A run of spaces must not bridge two cells.
            Some(last) if text.trim().is_empty() => last.text += if last.text.ends_with(' ') { "" } else { " " },
            None if text.trim().is_empty() => {}
            Some(last) => {
                last.text.extend((new.left - last.right > WORD_GAP * size && !last.text.ends_with(' ')).then_some(' '));
                // A footnote's number or an exponent is no further digit.
                let is_raised = size < 0.8 * last.size && baseline - last.baseline > 0.2 * last.size;
                let is_figure = last.text.ends_with(char::is_numeric) && text.starts_with(char::is_numeric);
                last.text.extend((is_raised && is_figure && !last.text.contains('^')).then_some('^'));
                (last.right, last.text) = (new.right, std::mem::take(&mut last.text) + text);
            }
            None => self.0.push(new),
        }
        Ok(())
    }

    fn begin_page(&mut self, _: u32, _: &MediaBox, _: Option<(f64, f64, f64, f64)>) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_page(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn begin_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_word(&mut self) -> Result<(), OutputError> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<(), OutputError> {
        Ok(())
    }
}

/// Each line's cells from left to right. A cell of a table takes in the lines that it wraps to.
fn lines(cells: Vec<Cell>) -> Vec<Vec<Cell>> {
    let (mut lines, mut cells) = (Vec::<Vec<Cell>>::new(), cells.into_iter());
    while let Some(cell) = cells.next() {
        let (Some(line), ahead) = (lines.last_mut(), cells.as_slice()) else {
            lines.push(vec![cell]);
            continue;
        };
        let (is_row, end) = (line.len() >= MIN_COLUMNS, line.len() - 1);
        let last = &mut line[end];
        let is_under =
            (cell.left - last.left).abs() < last.size && !ahead.first().is_some_and(|next| cell.is_before(next));
        let is_near = (cell.baseline - last.baseline).abs() < MAX_CELL_LINES as f64 * last.size;
        let row_goes_on = || ahead.iter().take(MAX_CELL_LINES).any(|later| last.is_before(later));
        if last.is_before(&cell) {
            line.push(cell);
        } else if is_under && is_near && (is_row && !cell.is_figure() || row_goes_on()) {
            last.text = format!("{} {}", last.text.trim_end(), cell.text);
        } else {
            lines.push(vec![cell]);
        }
    }
    lines
}

/// For each cell of `row`, the cell of `header` that it stands under.
fn columns(header: &[Cell], row: &[Cell]) -> Vec<Option<usize>> {
    let overlapped = |cell: &Cell| {
        let mut above = (0..header.len()).filter(|at| header[*at].left < cell.right && cell.left < header[*at].right);
        above.next().filter(|_| above.next().is_none())
    };
    // Figures that are set to the right may lie under no part of their heading.
    let (has_label, found) = (row[0].right <= header[0].left, Vec::from_iter(row.iter().map(overlapped)));
    let by_order = Vec::from_iter((0..row.len()).map(|at| at.checked_sub(has_label.into())));
    let is_full = row.len() == header.len() + usize::from(has_label);
    if is_full && found.iter().zip(&by_order).all(|(found, ordered)| found.is_none() || found == ordered) {
        by_order
    } else {
        found
    }
}

/// The rows under `header`, each with the names of its columns. There are none unless it is a header.
fn rows(header: &[Cell], below: &[Vec<Cell>]) -> Vec<String> {
    let has_years = header.iter().filter(|cell| cell.is_year()).count() > 1;
    let is_name = |cell: &Cell| (!cell.is_figure() || has_years && cell.is_year()) && !cell.text.trim().ends_with(':');
    if header.len() < MIN_COLUMNS || !header.iter().all(is_name) {
        return Vec::new();
    }
    // Another line of words after figures heads another table.
    let has_figure = |row: &[Cell]| row.iter().any(Cell::is_figure);
    let is_next_header = |row: &[Cell]| {
        row.len() >= MIN_COLUMNS
            && has_figure(&below[0])
            && row.iter().all(|cell| !cell.is_figure() && cell.text.contains(char::is_alphabetic))
    };
    let placed = below.iter().map(|row| (row, columns(header, row)));
    let placed: Vec<_> = placed
        .take_while(|(row, at)| {
            (2..=header.len() + 1).contains(&row.len()) && at.iter().any(Option::is_some) && !is_next_header(row)
        })
        .collect();
    let figures_under = |column| {
        placed
            .iter()
            .flat_map(|(row, at)| row.iter().zip(at))
            .filter(|(cell, at)| **at == Some(column) && cell.is_figure())
            .count()
    };
    let is_full = |at: &[Option<usize>]| at.iter().flatten().count() == header.len();
    let is_aligned = placed.len() > 1 && placed.iter().filter(|(_, at)| is_full(at)).count() * 2 >= placed.len();
    // A form has labels and values in pairs. Only a whole column of figures tells a table from that.
    let may_be_form =
        header.len().is_multiple_of(2) && (0..header.len()).step_by(2).all(|column| figures_under(column) == 0);
    let fewest = if may_be_form { placed.len().max(2) } else { placed.len() / 2 + 1 };
    let is_table = (0..header.len()).any(|column| figures_under(column) >= fewest) || is_aligned && !may_be_form;
    let spell = |(row, at): &(&Vec<Cell>, Vec<Option<usize>>)| {
        let names = Vec::from_iter(at.iter().map(|at| at.map_or(String::new(), |at| header[at].text.trim().into())));
        table::line(&names, &Vec::from_iter(row.iter().map(|cell| cell.text.clone())))
    };
    placed.iter().filter(|_| is_table).map(spell).collect()
}

impl Page {
    pub fn text(self) -> String {
        let (lines, mut text, mut at, mut follows_table) = (lines(self.0), String::new(), 0, false);
        while let Some(line) = lines.get(at) {
            let before = at.checked_sub(1).map(|before| &lines[before]);
            let [above, below] = [before, lines.get(at + 1)]
                .map(|other| other.map(|other| (other[0].baseline - line[0].baseline).abs()));
            text.extend((above > Some(PARAGRAPH_GAP * line[0].size)).then_some('\n'));
            text += &(Vec::from_iter(line.iter().map(|cell| cell.text.trim_end())).join(" ") + "\n");
            let is_set_off = above > below.map(|gap| PARAGRAPH_GAP * gap);
            // A line in the middle of a form or a table is no header.
            let may_head = before.is_none_or(|before| before.len() < MIN_COLUMNS) || follows_table || is_set_off;
            let rows = if may_head { rows(line, &lines[at + 1..]) } else { Vec::new() };
            text.extend(rows.iter().map(|row| format!("\n{row}\n\n")));
            (at, follows_table) = (at + 1 + rows.len(), !rows.is_empty());
        }
        text
    }
}
