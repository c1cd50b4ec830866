//! Replaces the lines of a section.
//!
//! A line that keeps its key is updated in place, so it keeps its hidden values and whatever refers to it.

use std::collections::{HashMap, VecDeque};

use super::Row;
use super::model::{Relation, Section};
use super::rows::{counter, writable};
use super::session::Session;
use super::value::{part, plain};
use crate::call::Failure;
use crate::catalogue::{Column, Filler};

/// Where the rows to be written come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Only the fields that were sent.
    Caller,
    /// Whole, but hidden values that exist now are kept.
    Version,
    /// Whole, and put back exactly.
    Undo,
}

impl Origin {
    /// What may be written of `row` over one that exists.
    pub fn permitted(self, relation: &Relation, mut row: Row) -> Row {
        row.retain(|name, _| self == Self::Undo || !relation.hidden.contains(name));
        row
    }
}

impl Session<'_> {
    pub(super) async fn replace_lines(
        &mut self,
        section: &Section,
        owner: &Row,
        (old, new): (&[Row], Vec<Row>),
        origin: Origin,
    ) -> Result<(), Failure> {
        let relation = &section.lines;
        let key: Vec<_> = relation.primary_key().into_iter().filter(|name| !section.owner.contains(name)).collect();
        let mut unmatched: HashMap<_, _> = old.iter().map(|line| (signature(line, &key), line)).collect();
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for mut line in new {
            line.extend(owner.clone());
            let has_key = !relation.table.key().is_empty() && key.iter().all(|name| line.contains_key(name));
            match has_key.then(|| unmatched.remove(&signature(&line, &key))).flatten() {
                Some(old) => kept.push((old, line)),
                None => added.push(line),
            }
        }
        let gone: Vec<_> = old.iter().filter(|line| unmatched.contains_key(&signature(line, &key))).collect();
        if origin != Origin::Undo {
            carry_hidden_values(section, &gone, &mut added);
        }

        if kept.is_empty() && !gone.is_empty() {
            self.delete(relation, owner).await?;
        } else {
            for line in gone {
                self.delete(relation, &part(line, &relation.primary_key())).await?;
            }
        }
        for (old, line) in kept {
            let reset = if origin == Origin::Caller { omitted(section.fields(), &line) } else { Vec::new() };
            let having = part(old, &relation.primary_key());
            self.update(relation, &having, (old, origin.permitted(relation, line)), &reset).await?;
        }
        if origin != Origin::Caller {
            return self.reinsert(relation, added).await;
        }
        // A number that is not one of this object's lines was copied from another object's.
        if let Some(counter) = counter(relation).filter(|counter| !section.owner.contains(&counter.name)) {
            added.iter_mut().for_each(|line| drop(line.shift_remove(&counter.name)));
        }
        self.insert(relation, &added.into_iter().map(|line| writable(relation, line)).collect::<Vec<_>>()).await
    }
}

/// The columns that a replaced row takes defaults for.
pub fn omitted<'c>(columns: impl Iterator<Item = &'c Column>, row: &Row) -> Vec<&'c Column> {
    let is_settable = |column: &&Column| column.key == 0 && column.filler.is_none();
    columns.filter(is_settable).filter(|column| !row.contains_key(&column.name)).collect()
}

/// A line with no key of its own takes the hidden values of a line that goes, if it shows the same.
fn carry_hidden_values(section: &Section, gone: &[&Row], added: &mut [Row]) {
    let hidden = &section.lines.hidden;
    if hidden.is_empty() {
        return;
    }
    let is_compared = |column: &&Column| {
        column.key == 0
            && column.filler != Some(Filler::Formula)
            && added.iter().all(|line| line.contains_key(&column.name))
    };
    let compared: Vec<_> = section.fields().filter(is_compared).map(|column| column.name.clone()).collect();
    let mut alike: HashMap<_, VecDeque<_>> = HashMap::new();
    gone.iter().for_each(|line| alike.entry(signature(line, &compared)).or_default().push_back(line));
    for line in added {
        if let Some(old) = alike.get_mut(&signature(line, &compared)).and_then(VecDeque::pop_front) {
            line.extend(part(old, hidden));
        }
    }
}

/// The same for `2`, `2.0` and `"2.00"`, as a database may give back any of them for another.
fn signature(line: &Row, columns: &[String]) -> Vec<String> {
    let shortest = |text: String| match text.parse::<f64>() {
        Ok(_) if text.contains('.') && !text.contains(['e', 'E']) => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => text,
    };
    part(line, columns).values().map(plain).map(shortest).collect()
}
