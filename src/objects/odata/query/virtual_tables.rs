//! The balances, turnovers and slices of registers, and what `scope` and `hide` leave of them.

use jiff::civil::Date;
use serde_json::{Value, json};

use super::source::{CONDITION, Shape};
use crate::call::{DataError, Failure};
use crate::objects::model::{Entity, Relation};
use crate::objects::odata::Base;
use crate::objects::odata::resolve::tables;
use crate::objects::query::outline::{ComputedTable, Need, Part};
use crate::sources::odata::{Edm, VirtualTable};

struct Function {
    names: [&'static str; 2],
    periods: &'static [&'static str],
    has_totals: bool,
}

const END_PERIOD: &str = "EndPeriod";
const INSTANT: &[&str] = &["Period"];
const SPAN: &[&str] = &["StartPeriod", END_PERIOD];
#[rustfmt::skip]
const FUNCTIONS: [Function; 5] = [
    Function { names: ["Balance", "Остатки"], periods: INSTANT, has_totals: true },
    Function { names: ["Turnovers", "Обороты"], periods: SPAN, has_totals: true },
    Function { names: ["BalanceAndTurnovers", "ОстаткиИОбороты"], periods: SPAN, has_totals: true },
    Function { names: ["SliceLast", "СрезПоследних"], periods: INSTANT, has_totals: false },
    Function { names: ["SliceFirst", "СрезПервых"], periods: INSTANT, has_totals: false },
];
/// A total is named after its resource, with one of these endings.
#[rustfmt::skip]
const TOTALS: [&str; 6] = ["Balance", "OpeningBalance", "ClosingBalance", "Turnover", "Receipt", "Expense"];
/// The fields that decide how a record counts. A virtual table would show a hidden one.
const DECIDING_FIELDS: [&str; 3] = ["Period", "RecordType", "Active"];

/// Returns the virtual tables that a query with this text may name.
pub fn named_in(text: &str, base: Base) -> Vec<ComputedTable> {
    let text = text.to_lowercase();
    let is_named = |function: &&Function| {
        function
            .names
            .iter()
            .any(|name| text.contains(&name.to_lowercase()))
    };
    let of_all_registers = |function: &'static Function| {
        let entities = base.model.entities.iter().enumerate();
        entities.filter_map(move |(entity, register)| {
            let table = function.of(register, base)?;
            Some(ComputedTable {
                entity,
                names: function.names.into(),
                relation: function.relation(register, table, base),
            })
        })
    };
    FUNCTIONS
        .iter()
        .filter(is_named)
        .flat_map(of_all_registers)
        .collect()
}

/// Describes the virtual tables of the object at this position in the model, for `getMetadata`.
pub fn describe(base: Base, object: usize) -> Vec<Value> {
    let register = &base.model.entities[object];
    let describe = |function: &Function| {
        let table = function
            .of(register, base)
            .filter(|table| can_be_scoped(register, table))?;
        let relation = function.relation(register, table, base);
        let columns = relation
            .visible()
            .map(|column| json!({ "name": column.name, "type": column.declared }));
        let name = format!("{}.{}", register.name(), table.name);
        let dates = ["'2025-01-01'", "'2025-01-31'"];
        Some(json!({
            "table": name,
            "arguments": function.periods,
            "example": format!("SELECT * FROM {name}({})", dates[..function.periods.len()].join(", ")),
            "attributes": columns.collect::<Value>(),
        }))
    };
    FUNCTIONS.iter().filter_map(describe).collect()
}

/// Checks a query's call of the virtual table `name`.
pub fn shape<'a>(base: Base<'a>, need: &Need, name: &str) -> Result<Shape<'a>, Failure> {
    let register = &base.model.entities[need.entity];
    let function = Function::named(name);
    let found = function.and_then(|function| Some((function, function.of(register, base)?)));
    let Some((function, table)) = found.filter(|(_, table)| can_be_scoped(register, table)) else {
        return Err(DataError::UnscopedTotals {
            table: need.title.clone(),
            register: register.name(),
        }
        .into());
    };
    let bad_periods = || DataError::BadPeriods {
        table: need.title.clone(),
        periods: function.periods.join(", "),
    };
    if need.arguments.len() > function.periods.len() {
        return Err(bad_periods().into());
    }
    let mut periods = Vec::new();
    for (name, argument) in function.periods.iter().zip(&need.arguments) {
        let time = match argument.as_ref().ok_or_else(bad_periods)? {
            Value::Null => continue,
            // Otherwise the totals of a month would lack its last day.
            Value::String(text)
                if *name == END_PERIOD
                    && let Some(day) = date_alone(text) =>
            {
                format!("{day}T23:59:59").into()
            }
            time => time.clone(),
        };
        let literal = base.schema.protocol.literal(&time, Edm::DateTime);
        periods.push((*name, literal.ok_or_else(bad_periods)?));
    }
    Ok(Shape::Virtual {
        table,
        periods,
        dimensions: &register.dimensions,
    })
}

/// Whether the rows of a table could show something of a hidden column: how a dimension splits a
/// total, or that a resource is not zero.
pub fn must_be_summed(part: &Part, relation: &Relation) -> bool {
    let has_totals = |name| Function::named(name).is_some_and(|function| function.has_totals);
    matches!(part, Part::Computed(name) if has_totals(name)) && !relation.hidden.is_empty()
}

impl Function {
    fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.names[0] == name)
    }

    fn of<'a>(&self, register: &Entity, base: Base<'a>) -> Option<&'a VirtualTable> {
        let mut hidden = register.head.hidden.iter();
        if hidden.any(|name| DECIDING_FIELDS.contains(&name.as_str())) {
            return None;
        }
        let tables = &base.schema.sets[&register.head.table.id].virtual_tables;
        let takes =
            |table: &VirtualTable, name: &str| table.parameters.iter().any(|own| own == name);
        tables.iter().find(|table| {
            let mut arguments = self.periods.iter().chain([&CONDITION]);
            table.name == self.names[0] && arguments.all(|name| takes(table, name))
        })
    }

    /// A column is visible only if it is known to come from a visible column of the register.
    fn relation(&self, register: &Entity, table: &VirtualTable, base: Base) -> Relation {
        let name = format!("{}.{}", register.head.table.name, table.name);
        let table = tables::table(&name, &table.row, base.schema.protocol);
        let is_visible = |name: &str| register.head.visible().any(|column| column.name == name);
        let is_shown = |name: &String| {
            if !self.has_totals || register.dimensions.contains(name) {
                return is_visible(name);
            }
            let resources = TOTALS.iter().filter_map(|ending| name.strip_suffix(ending));
            let mut resources = resources
                .filter(|name| register.head.column(name).is_some())
                .peekable();
            resources.peek().is_some() && resources.all(is_visible)
        };
        let names = table.columns.iter().map(|column| column.name.clone());
        Relation {
            hidden: names.filter(|name| !is_shown(name)).collect(),
            table,
            ..Relation::default()
        }
    }
}

/// Only a dimension keeps the records of two scopes apart. With a scope on a resource, a slice would
/// give an outdated record, or show that a later one exists outside the scope.
fn can_be_scoped(register: &Entity, table: &VirtualTable) -> bool {
    let mut columns = register.scope.iter().map(|rule| &rule.column);
    columns.all(|name| register.dimensions.contains(name) && table.row.property(name).is_some())
}

fn date_alone(text: &str) -> Option<Date> {
    let has_time = text.contains(['T', 't', ' ']);
    text.parse().ok().filter(|_| !has_time)
}
