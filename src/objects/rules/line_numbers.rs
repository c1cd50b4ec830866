//! Finds out which old line each new line is, where a line's key is only its position.
//!
//! A line keeps the hidden values of the old line that has its key. A position proves nothing once
//! lines have been inserted, removed or sorted, so the content decides.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::objects::model::{Row, Section, pick_columns};

/// The old lines that no new line has been paired with, and the pairs so far.
struct Pairing<'a> {
    old: &'a [Row],
    is_taken: Vec<bool>,
    /// For each new line, the index of its old line.
    partners: Vec<Option<usize>>,
}

/// Gives each new line the number of the old line that it is, and takes the number from the others.
/// `number` is the column that holds it.
pub fn renumber(section: &Section, number: &str, old: &[Row], new: &mut [Row]) {
    let names = section.fields().map(|column| column.name.clone());
    let content: Vec<_> = names.filter(|name| name != number).collect();
    let targets = section.lines.targets.iter();
    let mut references: Vec<_> = targets.map(|(name, _)| name.clone()).collect();
    // A caller may leave out the references that are empty.
    let numbered_lines = || new.iter().filter(|line| line.contains_key(number));
    references.retain(|name| {
        content.contains(name) && numbered_lines().all(|line| line.contains_key(name))
    });
    let numbered = |columns: &[String]| [columns, &[number.to_owned()]].concat();

    let mut pairing = Pairing {
        old,
        is_taken: vec![false; old.len()],
        partners: vec![None; new.len()],
    };
    pairing.pair(new, &numbered(&content), |_, _| true);
    let has_moved_lines = pairing.pair(new, &content, |_, _| true);
    // A changed line is known by what it refers to, such as its product.
    let keeps_positions = !has_moved_lines && new.len() >= old.len();
    if keeps_positions || !references.is_empty() {
        pairing.pair(new, &numbered(&references), |_, _| true);
    }
    if !references.is_empty() {
        let is_certain = |line: &Row, choices| line.contains_key(number) && choices == 1;
        pairing.pair(new, &references, is_certain);
    }
    for (line, partner) in new.iter_mut().zip(pairing.partners) {
        match partner.and_then(|index| old[index].get(number)) {
            Some(old_number) => line.insert(number.into(), old_number.clone()),
            None => line.shift_remove(number),
        };
    }
}

impl Pairing<'_> {
    /// Pairs the lines that are equal in `columns`, and returns whether it paired any. `accepts` gets
    /// a new line and the number of old lines that it could be.
    fn pair(
        &mut self,
        new: &[Row],
        columns: &[String],
        accepts: impl Fn(&Row, usize) -> bool,
    ) -> bool {
        let values = |line: &Row| Value::from(pick_columns(line, columns));
        let mut free = HashMap::<_, VecDeque<_>>::new();
        for (index, line) in self.old.iter().enumerate() {
            if !self.is_taken[index] {
                free.entry(values(line)).or_default().push_back(index);
            }
        }
        let mut has_paired = false;
        for (line, partner) in new.iter().zip(&mut self.partners) {
            if partner.is_none()
                && let Some(choices) = free.get_mut(&values(line))
                && accepts(line, choices.len())
                && let Some(index) = choices.pop_front()
            {
                *partner = Some(index);
                self.is_taken[index] = true;
                has_paired = true;
            }
        }
        has_paired
    }
}
