//! Replaces the lines of a section.
//!
//! A line that keeps its key is updated in place, so it keeps its hidden values and whatever refers to it.

use std::collections::{HashMap, HashSet, VecDeque};

use crate::call::{DataError, Failure, Problem};
use crate::dialect::Savepoint;
use crate::objects::model::Row;
use crate::objects::model::Section;
use crate::objects::model::relation::Relation;
use crate::objects::rules::value::{pick_columns, to_text};
use crate::objects::sql::Session;
use crate::objects::sql::rows::{
    counter, require_all_columns_readable, require_all_columns_stored, writable,
};
use crate::sources::sql::schema::{Column, Filler};

/// How many different sets of fields are matched against the old lines, each of which takes a pass over them.
const MAX_SHAPES: usize = 64;

/// Where the rows to be written come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin<'a> {
    /// Only the fields that were sent.
    Caller,
    /// Whole, but hidden values that exist now are kept. The lines come without these columns, which were hidden then.
    Version(&'a [String]),
    /// Whole, and put back exactly.
    Undo,
}

impl Origin<'_> {
    /// What may be written of `row` over one that exists.
    pub fn permitted(self, relation: &Relation, mut row: Row) -> Row {
        row.retain(|name, _| self == Self::Undo || !relation.hidden.contains(name));
        // A caller is told that the database refuses a column. A version has every column, asked for or not.
        row.retain(|name, _| {
            self == Self::Caller
                || relation
                    .column(name)
                    .is_some_and(|own| !own.refuses_updates)
        });
        row
    }
}

impl Session<'_> {
    pub async fn replace_lines(
        &mut self,
        section: &Section,
        owner: &Row,
        (old, new): (&[Row], Vec<Row>),
        origin: Origin<'_>,
    ) -> Result<(), Failure> {
        let relation = &section.lines;
        // Writing such lines anew would lose the values that the gateway does not see.
        if origin == Origin::Caller
            && !relation.unstored_columns().is_empty()
            && are_unchanged(section, old, &new)
        {
            return Ok(());
        }
        // A version lacks the columns that were hidden then, and those that the table has gained.
        let is_lacking = |name: &String| {
            origin != Origin::Caller && new.iter().any(|line| !line.contains_key(name))
        };
        let lacking = section
            .fields()
            .map(|column| column.name.clone())
            .filter(is_lacking);
        let carried: Vec<_> = lacking.chain(relation.hidden.clone()).collect();
        let key: Vec<_> = relation
            .primary_key()
            .into_iter()
            .filter(|name| !section.owner.contains(name))
            .collect();
        let mut unmatched: HashMap<_, _> = old
            .iter()
            .map(|line| (signature(line, &key), line))
            .collect();
        let (mut kept, mut added) = (Vec::new(), Vec::new());
        for mut line in new {
            line.extend(owner.clone());
            let has_key =
                !relation.table.key().is_empty() && key.iter().all(|name| line.contains_key(name));
            match has_key
                .then(|| unmatched.remove(&signature(&line, &key)))
                .flatten()
            {
                Some(old) => kept.push((old, origin.permitted(relation, line))),
                None => added.push(line),
            }
        }
        let gone: Vec<_> = old
            .iter()
            .filter(|line| unmatched.contains_key(&signature(line, &key)))
            .collect();
        if origin != Origin::Undo {
            let withheld = if let Origin::Version(withheld) = origin {
                withheld
            } else {
                &[]
            };
            let may_reuse_numbers =
                self.model.dialect.reuses_counter_values() && counter(relation).is_some();
            if may_reuse_numbers && !withheld.is_empty() && seem_to_have_moved(section, old, &kept)
            {
                return Err(DataError::NotWhole(relation.table.title()).into());
            }
            // A line's number is only its place, unless the database gave it.
            let is_displaced = |(old, line): &&mut (&Row, Row)| {
                counter(relation).is_none() && !shows_the_same(section, old, line)
            };
            let (displaced, moved): (Vec<_>, Vec<_>) = kept
                .iter_mut()
                .filter(is_displaced)
                .map(|(old, line)| (*old, line))
                .unzip();
            let left = [gone.clone(), displaced].concat();
            let is_taken = carry_values(
                section,
                &carried,
                &left,
                moved.into_iter().chain(&mut added),
            )?;
            // A line that has changed since cannot be told from a new one, and its value would turn into NULL.
            let is_lost = |name: &String| {
                let holds_one = |line: &Row| line.get(name).is_some_and(|value| !value.is_null());
                added.iter().any(|line| !line.contains_key(name))
                    && gone
                        .iter()
                        .zip(&is_taken)
                        .any(|(line, is_taken)| !is_taken && holds_one(line))
            };
            // A line that stays in its place must not keep a value that has moved to another.
            let taken: HashSet<_> = left
                .iter()
                .zip(&is_taken)
                .filter(|(_, is_taken)| **is_taken)
                .map(|(line, _)| signature(line, &key))
                .collect();
            let is_doubled = |name: &String| {
                kept.iter().any(|(old, line)| {
                    !line.contains_key(name) && taken.contains(&signature(old, &key))
                })
            };
            if withheld
                .iter()
                .any(|name| is_lost(name) || is_doubled(name))
            {
                return Err(DataError::NotWhole(relation.table.title()).into());
            }
        }

        match origin {
            Origin::Undo if !added.is_empty() => require_all_columns_stored(relation)?,
            Origin::Caller | Origin::Version(_) if !gone.is_empty() => {
                require_all_columns_readable(relation)?
            }
            _ => {}
        }
        if kept.is_empty() && !gone.is_empty() {
            self.delete(relation, owner).await?;
        } else {
            for line in gone {
                self.delete(relation, &address(section, line)).await?;
            }
        }
        self.update_lines(section, kept, origin).await?;
        if origin != Origin::Caller {
            return self.reinsert(relation, added).await;
        }
        // A number that is not one of this object's lines was copied from another object's.
        if let Some(counter) =
            counter(relation).filter(|counter| !section.owner.contains(&counter.name))
        {
            added
                .iter_mut()
                .for_each(|line| drop(line.shift_remove(&counter.name)));
        }
        self.insert(
            relation,
            &added
                .into_iter()
                .map(|line| writable(relation, line))
                .collect::<Vec<_>>(),
        )
        .await
    }

    /// Two lines that swap their numbers cannot be updated one at a time, so then all are written anew.
    async fn update_lines(
        &mut self,
        section: &Section,
        lines: Vec<(&Row, Row)>,
        origin: Origin<'_>,
    ) -> Result<(), Failure> {
        let relation = &section.lines;
        let reset = |line: &Row| {
            if origin == Origin::Caller {
                omitted(section.fields(), line)
            } else {
                Vec::new()
            }
        };
        let may_collide = lines.len() > 1;
        if may_collide {
            self.savepoint(Savepoint::Create, "routegate_lines").await?;
        }
        let mut updated = Ok(());
        for (old, line) in &lines {
            if updated.is_ok() {
                updated = self
                    .update(
                        relation,
                        &address(section, old),
                        (old, line.clone()),
                        &reset(line),
                    )
                    .await;
            }
        }
        let collision = match updated {
            Err(collision @ Failure::Constraint(_))
                if may_collide && relation.unreadable.is_empty() =>
            {
                collision
            }
            Ok(()) if may_collide => {
                return self.savepoint(Savepoint::Release, "routegate_lines").await;
            }
            other => return other,
        };
        self.savepoint(Savepoint::RollBack, "routegate_lines")
            .await?;
        let mut whole = Vec::new();
        for (old, line) in lines {
            if self.delete(relation, &address(section, old)).await.is_err() {
                return Err(collision);
            }
            let mut row = old.clone();
            reset(&line)
                .iter()
                .for_each(|column| drop(row.shift_remove(&column.name)));
            row.extend(line);
            whole.push(writable(relation, row));
        }
        self.insert(relation, &whole).await
    }
}

/// What finds one line. Its key alone may not, since on SQLite the lines of two objects can both have NULL there.
fn address(section: &Section, line: &Row) -> Row {
    pick_columns(
        line,
        &[section.lines.primary_key(), section.owner.clone()].concat(),
    )
}

fn are_unchanged(section: &Section, old: &[Row], new: &[Row]) -> bool {
    let fields: Vec<_> = section
        .fields()
        .filter(|own| !own.is_generated())
        .map(|own| own.name.clone())
        .collect();
    old.iter()
        .map(|line| pick_columns(line, &fields))
        .eq(new.iter().map(|line| pick_columns(line, &fields)))
}

/// The columns that a replaced row takes defaults for.
pub fn omitted<'c>(columns: impl Iterator<Item = &'c Column>, row: &Row) -> Vec<&'c Column> {
    let is_settable = |column: &&Column| column.key == 0 && column.filler.is_none();
    columns
        .filter(is_settable)
        .filter(|column| !row.contains_key(&column.name))
        .collect()
}

/// Each line takes the `carried` columns of one in `left` that shows the same in every field that the line gives.
/// Returns, for each of `left`, whether a line took them.
fn carry_values<'l>(
    section: &Section,
    carried: &[String],
    left: &[&Row],
    lines: impl Iterator<Item = &'l mut Row>,
) -> Result<Vec<bool>, Failure> {
    let mut lines: Vec<_> = lines
        .filter(|_| !carried.is_empty())
        .map(|line| (compared(section, line), line))
        .collect();
    // Those that say the most choose first.
    lines.sort_by(|(one, _), (other, _)| (other.len(), other).cmp(&(one.len(), one)));
    let mut is_taken = vec![false; left.len()];
    for (shapes, alike) in lines.chunk_by_mut(|one, next| one.0 == next.0).enumerate() {
        if !is_taken.contains(&false) {
            break;
        } else if shapes == MAX_SHAPES {
            return Err(Failure::invalid(
                &section.name,
                Problem::TooManyShapes(MAX_SHAPES),
            ));
        }
        let mut free: HashMap<_, VecDeque<_>> = HashMap::new();
        for index in (0..left.len()).filter(|index| !is_taken[*index]) {
            free.entry(signature(left[index], &alike[0].0))
                .or_default()
                .push_back(index);
        }
        for (fields, line) in alike {
            if let Some(index) = free
                .get_mut(&signature(line, fields))
                .and_then(VecDeque::pop_front)
            {
                is_taken[index] = true;
                line.extend(pick_columns(left[index], carried));
            }
        }
    }
    Ok(is_taken)
}

/// Whether a line differs from the one of today that has its number, and shows the same as another.
/// SQLite gives a deleted line's number to the next, so either of the two may be that line.
fn seem_to_have_moved(section: &Section, today: &[Row], kept: &[(&Row, Row)]) -> bool {
    let Some((_, first)) = kept.first() else {
        return false;
    };
    let fields = compared(section, first);
    let shown: HashSet<_> = today.iter().map(|line| signature(line, &fields)).collect();
    kept.iter().any(|(old, line)| {
        !shows_the_same(section, old, line) && shown.contains(&signature(line, &fields))
    })
}

fn shows_the_same(section: &Section, old: &Row, line: &Row) -> bool {
    let fields = compared(section, line);
    signature(old, &fields) == signature(line, &fields)
}

fn compared(section: &Section, line: &Row) -> Vec<String> {
    let is_content = |column: &&Column| {
        column.key == 0 && column.filler != Some(Filler::Formula) && line.contains_key(&column.name)
    };
    section
        .fields()
        .filter(is_content)
        .map(|column| column.name.clone())
        .collect()
}

/// The same for `2`, `2.0` and `"2.00"`, as a database may give back any of them for another.
fn signature(line: &Row, columns: &[String]) -> Vec<String> {
    let shortest = |text: String| match text.parse::<f64>() {
        Ok(_) if text.contains('.') && !text.contains(['e', 'E']) => {
            text.trim_end_matches('0').trim_end_matches('.').into()
        }
        _ => text,
    };
    pick_columns(line, columns)
        .values()
        .map(to_text)
        .map(shortest)
        .collect()
}
