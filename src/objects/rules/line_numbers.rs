//! Finds out which old line each new line is, where a line's key is only its position.
//!
//! A line keeps the hidden values of the old line that has its key. A caller may have numbered the
//! lines anew after inserting, removing or sorting some, so their content counts too.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::objects::model::{Row, Section, pick_columns};

/// The pairs so far.
#[derive(Clone)]
struct Pairing<'a> {
    old: &'a [Row],
    new: &'a [Row],
    is_taken: Vec<bool>,
    /// For each new line, the index of its old line.
    partners: Vec<Option<usize>>,
}

/// Gives each line that a caller has sent the number of the old line that it is, and takes the
/// number from the others. `number` is the column that holds it.
pub fn renumber_sent(section: &Section, number: &str, old: &[Row], new: &mut [Row]) {
    let is_numbered = |line: &Row| line.contains_key(number);
    let numbered = || new.iter().filter(|line| is_numbered(line));
    let content = visible_content(section, number);
    let targets = section.lines.targets.iter();
    let mut references: Vec<_> = targets.map(|(name, _)| name.clone()).collect();
    // A caller may leave out the references that are empty.
    references
        .retain(|name| content.contains(name) && numbered().all(|line| line.contains_key(name)));
    let with_number = |columns: &[String]| [columns, &[number.to_owned()]].concat();

    let mut pairing = Pairing::new(old, new);
    pairing.pair(&with_number(&content), |_, _| true);
    let mut by_content = pairing.clone();
    by_content.pair(&content, |line, _| is_numbered(line));
    let is_only_sorted = by_content.is_taken.iter().all(|is_taken| *is_taken);
    let is_out_of_place =
        |(line, position): (&Row, u64)| line.get(number).is_some_and(|own| *own != position);
    let has_kept_numbers =
        numbered().count() == old.len() || new.iter().zip(1..).any(is_out_of_place);
    if has_kept_numbers && !is_only_sorted {
        pairing.pair(&with_number(&references), |_, _| true);
    }
    pairing.pair(&content, |line, _| is_numbered(line));
    // A changed line is known by what it refers to, such as its product.
    pairing.pair(&with_number(&references), |_, _| true);
    if !references.is_empty() {
        pairing.pair(&references, |line, choices| {
            is_numbered(line) && choices == 1
        });
    }
    pairing.pair(&with_number(&[]), |_, _| true);
    // A line without a number gets only what no other line claims.
    pairing.pair(&content, |_, _| true);
    assign(number, old, pairing.partners, new);
}

/// The same for the lines of a version. Their numbers are out of date, and they have hidden values
/// of their own. So only a line that looks the same is taken for a current one.
pub fn renumber_restored(section: &Section, number: &str, old: &[Row], new: &mut [Row]) {
    let content = visible_content(section, number);
    let mut pairing = Pairing::new(old, new);
    pairing.pair(&[&content[..], &section.lines.hidden].concat(), |_, _| true);
    pairing.pair(&content, |_, _| true);
    assign(number, old, pairing.partners, new);
}

fn visible_content(section: &Section, number: &str) -> Vec<String> {
    let names = section.fields().map(|column| column.name.clone());
    names.filter(|name| name != number).collect()
}

fn assign(number: &str, old: &[Row], partners: Vec<Option<usize>>, new: &mut [Row]) {
    for (line, partner) in new.iter_mut().zip(partners) {
        match partner.and_then(|index| old[index].get(number)) {
            Some(old_number) => line.insert(number.into(), old_number.clone()),
            None => line.shift_remove(number),
        };
    }
}

impl<'a> Pairing<'a> {
    fn new(old: &'a [Row], new: &'a [Row]) -> Self {
        Self {
            old,
            new,
            is_taken: vec![false; old.len()],
            partners: vec![None; new.len()],
        }
    }

    /// Pairs the remaining lines that are equal in `columns`. `accepts` gets a new line and the
    /// number of old lines that it could be.
    fn pair(&mut self, columns: &[String], accepts: impl Fn(&Row, usize) -> bool) {
        let values = |line: &Row| Value::from(pick_columns(line, columns));
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (index, line) in self.old.iter().enumerate() {
            if !self.is_taken[index] {
                free.entry(values(line)).or_default().push_back(index);
            }
        }
        for (line, partner) in self.new.iter().zip(&mut self.partners) {
            if partner.is_none()
                && let Some(choices) = free.get_mut(&values(line))
                && accepts(line, choices.len())
                && let Some(index) = choices.pop_front()
            {
                *partner = Some(index);
                self.is_taken[index] = true;
            }
        }
    }
}
