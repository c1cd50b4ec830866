//! Adds up the rows of a virtual table, so that they do not show how a hidden dimension splits them.

use std::collections::BTreeMap;

use crate::objects::model::to_number;
use crate::sources::sql::scratch::Datum;

/// Adds up the rows that agree in the columns at the positions `dimensions`. Like 1C, it leaves out
/// a row whose totals are all zero.
pub fn by_dimensions(rows: Vec<Vec<Datum>>, dimensions: &[usize]) -> Vec<Vec<Datum>> {
    let mut groups = BTreeMap::<Vec<Datum>, Vec<Vec<Datum>>>::new();
    for row in rows {
        let key = dimensions.iter().map(|at| row[*at].clone());
        groups.entry(key.collect()).or_default().push(row);
    }
    let sum_of_group = |group: Vec<Vec<Datum>>| {
        let mut row = group.first()?.clone();
        let mut is_empty = true;
        for at in (0..row.len()).filter(|at| !dimensions.contains(at)) {
            let total = decimal_sum(
                group
                    .iter()
                    .filter_map(|row| to_number(&row[at].to_json())?.as_f64()),
            );
            is_empty &= total == 0.0;
            row[at] = Datum::Real(total);
        }
        (!is_empty).then_some(row)
    };
    groups.into_values().filter_map(sum_of_group).collect()
}

/// The sum has no more decimal places than its terms, as in the base.
fn decimal_sum(terms: impl Iterator<Item = f64>) -> f64 {
    let (mut sum, mut places) = (0.0, 0);
    for term in terms {
        sum += term;
        places = places.max(
            term.to_string()
                .split_once('.')
                .map_or(0, |(_, digits)| digits.len()),
        );
    }
    format!("{sum:.places$}").parse().unwrap_or(sum)
}
