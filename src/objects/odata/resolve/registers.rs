//! Finds the roles of a register's fields, which the metadata does not state.

use crate::objects::model::Entity;
use crate::sources::odata::{EntitySet, VirtualTable};

const PERIOD: &str = "Period";
const RECORDERS: [&str; 2] = ["Recorder", "Recorder_Key"];
const RECORDER_TYPE: &str = "Recorder_Type";
/// The fields that 1C gives every register with a recorder, besides those above.
const OTHER_STANDARD_FIELDS: [&str; 3] = ["LineNumber", "Active", "RecordType"];
/// A virtual table has each resource under its name with one of these endings.
const TOTALS: [&str; 2] = ["Balance", "Turnover"];

pub fn assign_roles(register: &mut Entity, set: &EntitySet) {
    let columns = &register.head.table.columns;
    let existing = |name: &str| Some(register.head.column(name)?.name.clone());
    register.period = existing(PERIOD);
    if set.records.is_some() {
        register.recorder = RECORDERS.into_iter().find_map(existing);
        register.recorder_type = existing(RECORDER_TYPE);
    }
    let is_standard = |name: &str| {
        [PERIOD, RECORDER_TYPE].contains(&name)
            || RECORDERS.contains(&name)
            || OTHER_STANDARD_FIELDS.contains(&name)
    };
    let has_field = |table: &VirtualTable, name: &str| table.row.property(name).is_some();
    let is_total = |name: &str| {
        let mut names = TOTALS.iter().map(|ending| format!("{name}{ending}"));
        names.any(|name| {
            set.virtual_tables
                .iter()
                .any(|table| has_field(table, &name))
        })
    };
    let has_totals = columns.iter().any(|column| is_total(&column.name));
    for column in columns.iter().filter(|column| !is_standard(&column.name)) {
        let name = &column.name;
        let (is_dimension, is_resource) = if has_totals {
            let mut tables = set.virtual_tables.iter();
            (tables.any(|table| has_field(table, name)), is_total(name))
        } else {
            (column.key > 0, column.key == 0)
        };
        if is_resource {
            register.resources.push(name.clone());
        } else if is_dimension {
            register.dimensions.push(name.clone());
        }
    }
}
