//! The virtual tables of registers: balances, turnovers and slices.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

use super::address::{Argument, Options};
use super::configuration::{Role, Set};
use super::data::{identity, signed};
use super::object::{Kind, Object};
use super::reading::{Row, View, pick};
use super::refusal::{Outcome, Refusal};
use super::tokens::Sort;
use super::values::{EMPTY_DATE, Property, Type, amount, find, number, text};

const LAST_DATE: &str = "9999-12-31T23:59:59";

pub struct Function {
    pub name: &'static str,
    pub parameters: &'static [&'static str],
    /// Each resource gives one column for each of these. A slice has none.
    suffixes: &'static [&'static str],
}

pub fn functions(set: &Set) -> Vec<Function> {
    const SPAN: &[&str] = &["Condition", "Dimensions", "EndPeriod", "StartPeriod"];
    let function = |name, parameters, suffixes| Function {
        name,
        parameters,
        suffixes,
    };
    match (set.object.kind, &set.role) {
        (Kind::BalanceRegister, Role::RecordSets) => vec![
            function(
                "Balance",
                &["Condition", "Dimensions", "Period"],
                &["Balance"],
            ),
            function("Turnovers", SPAN, &["Turnover", "Receipt", "Expense"]),
            function(
                "BalanceAndTurnovers",
                SPAN,
                &[
                    "OpeningBalance",
                    "Turnover",
                    "Receipt",
                    "Expense",
                    "ClosingBalance",
                ],
            ),
        ],
        (Kind::TurnoverRegister, Role::RecordSets) => {
            vec![function("Turnovers", SPAN, &["Turnover"])]
        }
        (Kind::InformationRegister, Role::Stored | Role::Records)
            if find(&set.properties, "Period").is_some() =>
        {
            vec![
                function("SliceLast", &["Condition", "Period"], &[]),
                function("SliceFirst", &["Condition", "Period"], &[]),
            ]
        }
        _ => Vec::new(),
    }
}

impl Function {
    pub fn is_slice(&self) -> bool {
        self.suffixes.is_empty()
    }

    pub fn columns(&self, register: &Object, dimensions: &[Property]) -> Vec<Property> {
        let totals = register.resources.iter().flat_map(|resource| {
            (self.suffixes.iter()).flat_map(|suffix| {
                Property::of(&format!("{}{suffix}", resource.name), Type::Number)
            })
        });
        dimensions.iter().cloned().chain(totals).collect()
    }

    /// Returns the columns and the rows of the table.
    pub fn call<'a>(
        &self,
        view: View<'a>,
        set: &Set,
        arguments: &[Argument],
        options: &Options,
    ) -> Outcome<(Vec<Property>, Vec<Row<'a>>)> {
        for Argument { name, sort, .. } in arguments {
            let expected = if name.ends_with("Period") {
                Sort::Date
            } else {
                Sort::String
            };
            if !self.parameters.contains(&name.as_str()) || *sort != expected {
                return Err(Refusal::new(
                    400,
                    4,
                    format!("Недопустимый параметр {name}"),
                ));
            }
        }
        let argument = |name: &str| {
            let found = arguments.iter().find(|argument| argument.name == name);
            found
                .map(|argument| text(&argument.value))
                .filter(|value| !["", EMPTY_DATE].contains(value))
        };
        let register = &set.object;
        let (records, known) = match self.is_slice() {
            true => (set, &set.properties),
            false => (
                view.configuration
                    .set(&format!("{}_RecordType", set.name))?,
                &register.dimensions,
            ),
        };
        let mut records = view.matching(
            records,
            view.condition(known, argument("Condition"))?,
            options,
        )?;
        records.retain(|record| record["Active"] != false);
        if self.is_slice() {
            return Ok((
                set.properties.clone(),
                self.slice(register, records, argument("Period")),
            ));
        }
        let dimensions = dimensions(register, argument("Dimensions"))?;
        let start = argument("StartPeriod").unwrap_or(EMPTY_DATE);
        let end = argument("Period")
            .or(argument("EndPeriod"))
            .unwrap_or(LAST_DATE);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            groups
                .entry(identity(&dimensions, &record))
                .or_default()
                .push(record);
        }
        let rows = groups
            .values()
            .filter_map(|group| self.sum(register, &dimensions, group, (start, end)));
        Ok((
            self.columns(register, &dimensions),
            rows.map(Cow::Owned).collect(),
        ))
    }

    /// A group whose totals are all zero gives no row.
    fn sum(
        &self,
        register: &Object,
        dimensions: &[Property],
        group: &[Row],
        span: (&str, &str),
    ) -> Option<Value> {
        let mut row = pick(dimensions, &group[0]);
        let mut is_empty = true;
        for Property { name, .. } in &register.resources {
            for suffix in self.suffixes {
                let total: f64 = group
                    .iter()
                    .map(|record| share(record, name, suffix, span))
                    .sum();
                // A base adds decimals, so its sums have no binary noise.
                let total = (total * 1e6).round() / 1e6;
                is_empty &= total == 0.0;
                row[format!("{name}{suffix}")] = number(total);
            }
        }
        (!is_empty).then_some(row)
    }

    /// A slice includes the records at its instant.
    fn slice<'a>(
        &self,
        register: &Object,
        mut records: Vec<Row<'a>>,
        period: Option<&str>,
    ) -> Vec<Row<'a>> {
        records.sort_by(|left, right| text(&left["Period"]).cmp(text(&right["Period"])));
        if self.name == "SliceLast" {
            records.retain(|record| text(&record["Period"]) <= period.unwrap_or(LAST_DATE));
        } else {
            records.retain(|record| text(&record["Period"]) >= period.unwrap_or(EMPTY_DATE));
            records.reverse();
        }
        let nearest: BTreeMap<_, _> = (records.into_iter())
            .map(|record| (identity(&register.dimensions, &record), record))
            .collect();
        nearest.into_values().collect()
    }
}

/// A span includes both its ends, but a balance leaves out the movements at its instant.
fn share(record: &Value, resource: &str, suffix: &str, (start, end): (&str, &str)) -> f64 {
    let period = text(&record["Period"]);
    let within = (start..=end).contains(&period);
    match suffix {
        "Balance" if period < end => signed(record, resource),
        "OpeningBalance" if period < start => signed(record, resource),
        "ClosingBalance" if period <= end => signed(record, resource),
        "Turnover" if within => signed(record, resource),
        "Receipt" | "Expense" if within && record["RecordType"] == suffix => {
            amount(&record[resource])
        }
        _ => 0.0,
    }
}

/// Dimensions are named as in the configuration, without `_Key`.
fn dimensions(register: &Object, list: Option<&str>) -> Outcome<Vec<Property>> {
    let mut all = register.dimensions.clone();
    if let Some(list) = list {
        let names: Vec<_> = list.split(',').map(str::trim).collect();
        if let Some(name) = names
            .iter()
            .find(|name| !all.iter().any(|known| known.field() == **name))
        {
            return Err(Refusal::segment(name));
        }
        all.retain(|dimension| names.contains(&dimension.field()));
    }
    Ok(all)
}
