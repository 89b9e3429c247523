//! Words the result of a query, with the table, the rows and the conditions that it took.

use super::super::listed;
use super::column::{Figure, Kind};
use super::conditions::Form;
use super::query::{End, Operation, Plan, Query};
use super::reckoning::{add_up, at_end, groups};
use super::sheet::Sheet;
use super::vocabulary::QUANTITY;
use super::wording::{Wording, fill};
use crate::archive::MAX_ROWS;
use crate::message::Source;

const ROWS_SHOWN: usize = 10;
const SUMMARIES_SHOWN: usize = 3;
const VALUES_SHOWN: usize = 30;
pub(super) const SOURCES_SHOWN: usize = 20;

pub(super) struct Report {
    pub text: String,
    pub sources: Vec<Source>,
}

/// A text, and the rows that it rests on.
type Outcome = (String, Vec<usize>);

struct Reporting<'a> {
    wording: &'a Wording,
    query: &'a Query<'a>,
    sheet: &'a Sheet<'a>,
    /// Those of the operation's column.
    figures: &'a [Option<Figure>],
}

impl<'a> Reporting<'a> {
    fn naming(&self, pattern: &str, column: usize) -> String {
        fill(pattern, &[&self.sheet.columns[column].name])
    }

    /// The largest expense is the lowest figure, where spending is written as losses.
    fn by_size(&self, end: End) -> End {
        let is_of_losses = self.query.conditions.iter().any(|condition| condition.form == Form::Loss);
        if is_of_losses == (end == End::Low) { End::High } else { End::Low }
    }

    fn values(&self, column: usize, rows: &[usize]) -> Vec<&str> {
        groups(&self.sheet.columns[column], rows)
            .into_iter()
            .map(|(value, _)| value)
            .filter(|value| !value.is_empty())
            .collect()
    }

    fn whole_rows(&self, rows: &[usize]) -> String {
        listed(rows.iter().map(|row| &self.sheet.rows[*row].source.quote), ROWS_SHOWN, "\n")
    }

    fn extreme(&self, end: End, column: usize) -> Option<Outcome> {
        let own = &self.sheet.columns[column];
        let (ends, sized) = match own.kind {
            Kind::Dates => (self.wording.date_ends, end),
            _ => (self.wording.figure_ends, self.by_size(end)),
        };
        let best = at_end(sized, self.query.rows.iter().filter_map(|row| Some((*row, self.figures[*row].as_ref()?))));
        let (lead, values) =
            (self.naming(ends[end as usize], column), listed(self.values(column, &best), VALUES_SHOWN, "; "));
        (!best.is_empty()).then(|| (format!("{lead}: {values}\n{}", self.whole_rows(&best)), best))
    }

    /// What some rows come to, in each unit.
    fn reckon(&self, rows: &[usize]) -> Option<Vec<Figure>> {
        let count = match self.query.plan.operation {
            Operation::Sum(_) => return add_up(self.figures, rows, false),
            Operation::Mean(_) => return add_up(self.figures, rows, true),
            Operation::CountValues(column) => self.values(column, rows).len(),
            _ => rows.len(),
        };
        Some(vec![Figure::bare(count.into())])
    }

    fn by_group(&self, lead: &str, label: usize) -> Option<Outcome> {
        let reckoned = |(value, rows): (&'a str, Vec<_>)| {
            Some((if value.is_empty() { "—" } else { value }, self.reckon(&rows)?, rows))
        };
        let all = groups(&self.sheet.columns[label], &self.query.rows)
            .into_iter()
            .map(reckoned)
            .collect::<Option<Vec<_>>>()?;
        let each = all
            .iter()
            .flat_map(|(value, figures, rows)| figures.iter().map(move |figure| ((value, figure, rows), figure)));
        let shown = match self.query.plan.end {
            Some(end) if self.figures.is_empty() => at_end(end, each),
            Some(end) => at_end(self.by_size(end), each),
            None => each.map(|(group, _)| group).collect(),
        };
        let lines = listed(shown.iter().map(|(value, figure, _)| format!("{value}: {figure}")), VALUES_SHOWN, "; ");
        let rows = Vec::from_iter(shown.into_iter().flat_map(|(.., rows)| rows).copied());
        (!rows.is_empty()).then(|| (format!("{lead} – {lines}"), rows))
    }

    /// "How many" may mean rows, or the pieces that they stand for.
    fn pieces(&self) -> Option<String> {
        let column =
            self.sheet.called(QUANTITY, Kind::Figures).filter(|_| self.query.plan.operation == Operation::Count)?;
        let sums = add_up(self.sheet.columns[column].figures().as_ref().ok()?, &self.query.rows, false)?;
        (!sums.is_empty())
            .then(|| format!(". {}: {}", self.naming(self.wording.sum, column), listed(sums, VALUES_SHOWN, "; ")))
    }

    fn outcome(&self) -> Option<Outcome> {
        let (Query { plan: Plan { operation, label, .. }, rows, .. }, wording) = (self.query, self.wording);
        let lead = match (*operation, *label) {
            _ if rows.is_empty() => return Some((wording.no_rows.into(), Vec::new())),
            (Operation::List, None) => return Some((self.whole_rows(rows), rows.clone())),
            (Operation::List, Some(label)) => {
                let values = self.values(label, rows);
                return (!values.is_empty()).then(|| (listed(values, VALUES_SHOWN, ", "), rows.clone()));
            }
            (Operation::Extreme(end, column), _) => return self.extreme(end, column),
            (Operation::Sum(column), _) => self.naming(wording.sum, column),
            (Operation::Mean(column), _) => self.naming(wording.mean, column),
            (Operation::CountValues(column), _) => self.naming(wording.values, column),
            (Operation::Count, _) => wording.count.into(),
        };
        if let Some(label) = label {
            return self.by_group(&lead, *label);
        }
        let figures = listed(self.reckon(rows).filter(|figures| !figures.is_empty())?, VALUES_SHOWN, "; ");
        Some((format!("{lead}: {figures}{}", self.pieces().unwrap_or_default()), rows.clone()))
    }

    /// How many rows might have counted, had a cell been readable.
    fn unread(&self) -> usize {
        let is_unread = |column: usize, row: usize| {
            let own = &self.sheet.columns[column];
            own.kind != Kind::Words && own.figures().as_ref().is_ok_and(|figures| figures[row].is_none())
        };
        let might_count = |row: &usize| {
            let mut unmet = self.query.conditions.iter().filter(|own| !own.holds[*row]).peekable();
            let is_left_out = unmet.peek().is_some() || self.figures.get(*row).is_some_and(Option::is_none);
            is_left_out && unmet.all(|own| own.form != Form::Spending && is_unread(own.column, *row))
        };
        (0..self.sheet.rows.len()).filter(might_count).count()
    }

    /// A sum of gains and losses may be neither what was spent nor what was earned.
    fn by_sign(&self) -> Option<String> {
        let is_gain = |row: &usize| self.figures[*row].as_ref().is_some_and(|figure| figure.value.is_sign_positive());
        let rows = matches!(self.query.plan.operation, Operation::Sum(_)).then(|| self.query.rows.iter().copied())?;
        let [gains, losses] =
            <[Vec<_>; 2]>::from(rows.partition(is_gain)).map(|rows| self.reckon(&rows).filter(|sums| !sums.is_empty()));
        Some(fill(self.wording.signs, &[&listed(gains?, VALUES_SHOWN, ", "), &listed(losses?, VALUES_SHOWN, ", ")]))
    }

    fn report(&self) -> Option<Report> {
        let (Self { wording, query, sheet, .. }, (result, rows)) = (self, self.outcome()?);
        let share = format!("{}, {}", sheet.title, fill(wording.share, &[&query.rows.len(), &sheet.rows.len()]));
        let conditions = query.conditions.iter().map(|own| own.describe(sheet.columns[own.column].name));
        let scope = Vec::from_iter([share].into_iter().chain(conditions)).join("; ");
        let mut lines = vec![format!("{result}{}({scope})", if result.contains('\n') { "\n" } else { " " })];
        lines.extend(self.by_sign());
        lines.extend(Some(self.unread()).filter(|count| *count > 0).map(|count| fill(wording.left_out, &[&count])));
        if !sheet.summaries.is_empty() && query.conditions.iter().all(|own| own.form.is_unspoken()) {
            let summaries = listed(sheet.summaries.iter().rev().map(|row| &row.quote), SUMMARIES_SHOWN, " | ");
            lines.push(fill(wording.summaries, &[&summaries]));
        }
        let sources = rows.iter().take(SOURCES_SHOWN).map(|row| sheet.rows[*row].source.clone());
        Some(Report { text: lines.join("\n"), sources: sources.collect() })
    }
}

/// `None` if the rows have nothing to reckon with. A report of no rows has no sources.
pub(super) fn report(query: &Query, sheet: &Sheet, wording: &Wording) -> Option<Report> {
    let refusal = |text| Some(Report { text, sources: vec![sheet.rows[0].source.clone()] });
    let figures = match query.plan.operation {
        Operation::Sum(column) | Operation::Mean(column) | Operation::Extreme(_, column) => {
            sheet.columns[column].figures().as_deref()
        }
        _ => Ok(&[][..]),
    };
    match (query.unclear, figures.map_err(String::as_str)) {
        _ if sheet.is_cut => refusal(fill(wording.too_long, &[&sheet.title, &MAX_ROWS])),
        (Some(cell), _) | (_, Err(cell)) => refusal(fill(wording.unclear, &[&sheet.title, &cell])),
        (None, Ok(figures)) => Reporting { wording, query, sheet, figures }.report(),
    }
}
