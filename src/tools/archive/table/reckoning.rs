//! Exact arithmetic over rows. Figures in different units are never added or compared.

use std::collections::{BTreeMap, HashMap};

use rust_decimal::Decimal;

use super::column::{Column, Figure, unit_key};
use super::query::End;

/// The rows of each value in a column, in any letter case, in the order of first appearance.
pub(super) fn groups<'a>(column: &'a Column, rows: &[usize]) -> Vec<(&'a str, Vec<usize>)> {
    let (mut all, mut places) = (Vec::new(), HashMap::new());
    for &row in rows {
        let place = *places.entry(column.cell(row).to_lowercase()).or_insert(all.len());
        all.extend((place == all.len()).then(|| (column.cell(row), Vec::new())));
        all[place].1.push(row);
    }
    all
}

fn by_unit<'a, T>(items: impl Iterator<Item = (T, &'a Figure)>) -> impl Iterator<Item = Vec<(T, &'a Figure)>> {
    let (mut all, mut keys) = (BTreeMap::<_, Vec<_>>::new(), HashMap::new());
    for (item, figure) in items {
        let key = keys.entry(&figure.unit).or_insert_with(|| unit_key(&figure.unit));
        all.entry(key.clone()).or_default().push((item, figure));
    }
    all.into_values()
}

/// For each unit, the items at one end.
pub(super) fn at_end<'a, T>(end: End, items: impl Iterator<Item = (T, &'a Figure)>) -> Vec<T> {
    let best = |items: Vec<(T, &Figure)>| {
        let values = items.iter().map(|(_, figure)| figure.value);
        let best = if end == End::High { values.max() } else { values.min() };
        items
            .into_iter()
            .filter(move |(_, figure)| Some(figure.value) == best)
            .map(|(item, _)| item)
            .collect::<Vec<_>>()
    };
    by_unit(items).flat_map(best).collect()
}

/// The sum or the mean for each unit. `None` if one is too large to hold.
pub(super) fn add_up(figures: &[Option<Figure>], rows: &[usize], is_mean: bool) -> Option<Vec<Figure>> {
    let result = |all: Vec<((), &Figure)>| {
        let sum = all.iter().try_fold(Decimal::ZERO, |sum, (_, figure)| sum.checked_add(figure.value))?;
        let mean = || (sum / Decimal::from(all.len())).round_dp(sum.scale().max(2));
        Some(Figure { value: if is_mean { mean() } else { sum }, unit: all[0].1.unit.clone() })
    };
    by_unit(rows.iter().filter_map(|row| Some(((), figures[*row].as_ref()?)))).map(result).collect()
}
