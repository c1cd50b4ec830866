//! Finds out which old line each new line is, where a line's key is only its position.
//!
//! A line keeps the hidden values of the old line that has its key. A caller may have numbered the
//! lines anew after inserting, removing or sorting some, so their content counts too.

use std::collections::{HashMap, VecDeque};

use serde_json::Value;

use crate::objects::model::{Row, Section, pick_columns};

/// How far a pairing goes beyond the lines whose visible values are unchanged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effort {
    /// The new lines have their own hidden values, so a doubtful pair would only spoil one.
    Cautious,
    Thorough,
}

/// The pairs so far.
#[derive(Clone)]
struct Pairing<'a> {
    old: &'a [Row],
    new: &'a [Row],
    is_taken: Vec<bool>,
    /// For each new line, the index of its old line.
    partners: Vec<Option<usize>>,
}

/// Gives each new line the number of the old line that it is, and takes the number from the others.
/// `number` is the column that holds it.
pub fn renumber(section: &Section, number: &str, old: &[Row], new: &mut [Row], effort: Effort) {
    let partners = pair_lines(section, number, old, new, effort);
    for (line, partner) in new.iter_mut().zip(partners) {
        match partner.and_then(|index| old[index].get(number)) {
            Some(old_number) => line.insert(number.into(), old_number.clone()),
            None => line.shift_remove(number),
        };
    }
}

fn pair_lines(
    section: &Section,
    number: &str,
    old: &[Row],
    new: &[Row],
    effort: Effort,
) -> Vec<Option<usize>> {
    let numbered = || new.iter().filter(|line| line.contains_key(number));
    let names = section.fields().map(|column| column.name.clone());
    let content: Vec<_> = names.filter(|name| name != number).collect();
    let targets = section.lines.targets.iter();
    let mut references: Vec<_> = targets.map(|(name, _)| name.clone()).collect();
    // A caller may leave out the references that are empty.
    references
        .retain(|name| content.contains(name) && numbered().all(|line| line.contains_key(name)));
    let with_number = |columns: &[String]| [columns, &[number.to_owned()]].concat();

    let mut pairing = Pairing {
        old,
        new,
        is_taken: vec![false; old.len()],
        partners: vec![None; new.len()],
    };
    pairing.pair(&with_number(&content), |_, _| true);
    let mut by_content = pairing.clone();
    by_content.pair(&content, |_, _| true);
    let is_only_sorted = by_content.is_taken.iter().all(|is_taken| *is_taken);
    let is_out_of_place =
        |(line, position): (&Row, u64)| line.get(number).is_some_and(|own| *own != position);
    let has_kept_numbers =
        numbered().count() == old.len() || new.iter().zip(1..).any(is_out_of_place);
    if has_kept_numbers && !is_only_sorted {
        pairing.pair(&with_number(&references), |_, _| true);
    }
    pairing.pair(&content, |_, _| true);
    if effort == Effort::Thorough {
        // A changed line is known by what it refers to, such as its product.
        pairing.pair(&with_number(&references), |_, _| true);
        let is_certain = |line: &Row, choices| {
            line.contains_key(number) && choices == 1 && !references.is_empty()
        };
        pairing.pair(&references, is_certain);
        pairing.pair(&with_number(&[]), |_, _| true);
    }
    pairing.partners
}

impl Pairing<'_> {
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
