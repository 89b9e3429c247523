//! Tables. Each row is a passage of its own, and keeps the names of its columns.

use std::borrow::Cow;
use std::io::Cursor;

use calamine::{Data, Reader};

use super::{MAX_BYTES, Reading, damaged, decode, package, split, too_large};
use crate::archive::split::Block;
use crate::fields;
use crate::message::Place;

/// The header and the separator are looked for in so many rows.
const FIRST_ROWS: usize = 30;

/// Its number, and its cells.
type Row = (usize, Vec<String>);

fn filled(cells: &[String]) -> usize {
    cells.iter().filter(|cell| !cell.trim().is_empty()).count()
}

/// The cells that are not empty, each after the name of its column.
pub(super) fn line(names: &[String], cells: &[String]) -> String {
    let mut line = String::new();
    for (column, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.trim().is_empty()) {
        line += if line.is_empty() {
            ""
        } else if line.ends_with(':') {
            " "
        } else {
            fields::BETWEEN
        };
        let (name, value) = (names.get(column).filter(|name| !name.is_empty()), split::one_line(cell));
        line += &name.map(|name| fields::write(name, &value)).unwrap_or(value);
    }
    line
}

/// Each row that is not empty as a line. The header is the first row that is about as wide as the
/// table; narrower ones above it are titles.
fn lines(rows: impl Iterator<Item = Row>) -> impl Iterator<Item = (usize, String)> {
    let mut rows = rows.filter(|(_, cells)| filled(cells) > 0);
    let first: Vec<_> = rows.by_ref().take(FIRST_ROWS).collect();
    let width = first.iter().map(|(_, cells)| filled(cells)).max().unwrap_or(0);
    let is_label = |cell: &String| cell.trim_end().ends_with(':');
    let header = first.iter().position(|(_, cells)| filled(cells) * 3 > width * 2);
    let header = header.filter(|at| width > 1 && at + 1 < first.len() && !first[*at].1.iter().any(is_label));
    let names: Vec<_> = header.iter().flat_map(|at| &first[*at].1).map(|name| split::one_line(name)).collect();
    // A first row like this may as well be data, so it is kept as such too.
    let may_be_data = width == 2 || names.iter().any(|name| name.contains(|sign: char| sign.is_ascii_digit()));
    first.into_iter().chain(rows).enumerate().filter_map(move |(at, (number, cells))| {
        let names = if header.is_some_and(|header| at > header) { &names[..] } else { &[] };
        (Some(at) != header || may_be_data).then(|| (number, line(names, &cells)))
    })
}

/// A table inside a document, as paragraphs.
pub(super) fn paragraphs(rows: Vec<Vec<String>>) -> String {
    lines((1..).zip(rows)).map(|(_, line)| line + "\n\n").collect()
}

fn markdown_cells(line: &str) -> Vec<String> {
    let line = line.trim().replace("\\|", "\0");
    let inner = line.strip_prefix('|').unwrap_or(&line);
    inner.strip_suffix('|').unwrap_or(inner).split('|').map(|cell| cell.replace('\0', "|")).collect()
}

/// Markdown with the rows of its tables spelled out. Every line keeps its number.
pub(super) fn in_markdown(text: &str) -> String {
    let is_rule =
        |line: &str| line.contains('|') && line.contains('-') && line.chars().all(|sign| "|-: \t".contains(sign));
    let mut all: Vec<Cow<str>> = text.lines().map(Cow::from).collect();
    let (mut at, mut in_code) = (0, false);
    while at < all.len() {
        in_code ^= all[at].starts_with("```");
        let len = all[at..].iter().take_while(|line| !in_code && line.contains('|')).count();
        let run = &mut all[at..at + len];
        if let Some(rule) = run.iter().position(|line| is_rule(line)).filter(|rule| (1..len - 1).contains(rule)) {
            let names: Vec<_> = markdown_cells(&run[rule - 1]).iter().map(|name| split::one_line(name)).collect();
            run[rule - 1..=rule].fill("".into());
            run[rule + 1..].iter_mut().for_each(|row| *row = line(&names, &markdown_cells(row)).into());
        }
        at += len.max(1);
    }
    all.join("\n")
}

fn blocks(rows: impl Iterator<Item = Row>, sheet: Option<&String>) -> Reading {
    let (mut blocks, mut bytes) = (Vec::new(), 0);
    for (row, line) in lines(rows) {
        let place = Place { row: Some(row), sheet: sheet.cloned(), ..Place::at(row) };
        blocks.extend(split::pieces(&line).map(|text| Block { place: place.clone(), text: text.into() }));
        bytes += line.len();
        if bytes > MAX_BYTES {
            return Err(too_large());
        }
    }
    Ok(blocks)
}

fn records(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    reader.into_records().flatten().map(move |record| {
        // The reader's own position lies before any empty lines.
        let before = record.position().map_or(0, |position| position.byte() as usize);
        let start = text.len() - text[before..].trim_start_matches(['\r', '\n']).len();
        let passed = &text[std::mem::replace(&mut counted, start)..start];
        line += passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count();
        (line, record.iter().map(String::from).collect())
    })
}

/// CSV and its kin. The separator is the one under which the most rows are equally wide.
pub(super) fn separated(bytes: &[u8]) -> Reading {
    let text = decode(bytes)?;
    let evenness = |separator: &u8| {
        let widths: Vec<_> = records(&text, *separator).take(FIRST_ROWS).map(|(_, cells)| cells.len()).collect();
        widths
            .iter()
            .filter(|width| **width > 1)
            .map(|width| widths.iter().filter(|other| *other == width).count())
            .max()
    };
    let separator = b"|,;\t".iter().copied().max_by_key(evenness).unwrap_or(b',');
    let is_excel_hint = |(line, cells): &Row| *line == 1 && cells[0].starts_with("sep=");
    blocks(records(&text, separator).filter(|row| !is_excel_hint(row)), None)
}

fn cell_text(cell: &Data) -> String {
    match cell {
        // A spreadsheet shows 15 digits, and so 0.3 for 0.1 + 0.2.
        Data::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        Data::DateTime(span) if span.is_duration() || span.as_f64() < 1.0 => {
            let seconds = (span.as_f64() * 86_400.0).round() as i64;
            format!("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
        }
        Data::DateTime(moment) => {
            let written = moment.as_datetime().map_or_else(|| cell.to_string(), |moment| moment.to_string());
            written.trim_end_matches(" 00:00:00").into()
        }
        other => other.to_string(),
    }
}

pub(super) fn workbook(bytes: &[u8]) -> Reading {
    if bytes.starts_with(b"PK") || package::is_locked(bytes) {
        package::Package::open(bytes)?;
    }
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))
        .map_err(|_| damaged("not a workbook, or one with a password"))?;
    let mut all = Vec::new();
    for sheet in workbook.sheet_names() {
        let cells = workbook.worksheet_range(&sheet).map_err(damaged)?;
        let numbers = cells.start().map_or(0, |(row, _)| row as usize) + 1..;
        all.extend(blocks(numbers.zip(cells.rows().map(|row| row.iter().map(cell_text).collect())), Some(&sheet))?);
    }
    Ok(all)
}
