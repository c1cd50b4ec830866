//! Writes, posts and destroys objects, with the checks and handlers of a base.

use serde_json::{Value, json};

use super::configuration::{Configuration, Role};
use super::data::{Data, identity};
use super::object::{Kind, Object};
use super::refusal::{Outcome, Refusal};
use super::values::{EMPTY_DATE, EMPTY_KEY, Property, Type, assign, empty_row, text};

/// Returns a row that is not stored yet. An object without a key gets one.
pub fn draft(data: &mut Data, object: &Object, sent: &Value) -> Outcome<Value> {
    let properties = object.properties();
    let mut row = empty_row(&properties);
    if object.has_recorder() {
        row["Active"] = true.into();
    }
    assign(&properties, &mut row, sent)?;
    if row["Ref_Key"] == EMPTY_KEY {
        row["Ref_Key"] = data.new_key().into();
    }
    Ok(row)
}

pub fn create(data: &mut Data, object: &Object, sent: &Value) -> Outcome<Value> {
    let row = draft(data, object, sent)?;
    require_free_key(data, object, &row)?;
    write(data, object, row)
}

pub fn change(data: &mut Data, object: &Object, old: &Value, sent: &Value) -> Outcome<Value> {
    let fixed = [
        "Ref_Key",
        "IsFolder",
        "Predefined",
        "PredefinedDataName",
        "SurrogateKey",
    ];
    let mut properties = object.properties();
    properties.retain(|property| !fixed.contains(&property.name.as_str()));
    let mut row = old.clone();
    assign(&properties, &mut row, sent)?;
    let key = object.key();
    if identity(&key, &row) != identity(&key, old) {
        require_free_key(data, object, &row)?;
        data.remove(object, |stored| stored == old);
    }
    write(data, object, row)
}

fn require_free_key(data: &Data, object: &Object, row: &Value) -> Outcome<()> {
    match data.get(&object.name, &identity(&object.key(), row)) {
        Some(_) => Err(Refusal::key_exists()),
        None => Ok(()),
    }
}

/// The movements of a document stay as they are, whatever happens to `Posted`.
fn write(data: &mut Data, object: &Object, mut row: Value) -> Outcome<Value> {
    if row["Posted"] == true && row["DeletionMark"] == true {
        return Err(Refusal::business(
            "Проведенный документ не может быть помечен на удаление!",
        ));
    }
    if object.kind == Kind::Document && row["Date"] == EMPTY_DATE {
        row["Date"] = jiff::Timestamp::now().to_string()[..EMPTY_DATE.len()].into();
    }
    if object.is_referable() {
        let name = if object.kind == Kind::Document {
            "Number"
        } else {
            "Code"
        };
        if text(&row[name]).trim().is_empty() {
            let taken = data
                .rows(&object.name)
                .filter_map(|row| text(&row[name]).trim().parse::<u64>().ok());
            row[name] = format!("{:09}", taken.max().unwrap_or(0) + 1).into();
        }
    }
    (object.write_handler)(&mut row).map_err(Refusal::business)?;
    store(data, object, &row)
}

/// Stores a row without any check or handler.
pub fn store(data: &mut Data, object: &Object, row: &Value) -> Outcome<Value> {
    let mut row = draft(data, object, row)?;
    let (key, is_folder) = (row["Ref_Key"].clone(), row["IsFolder"] == true);
    for Property { name, kind } in &object.fields {
        if let (Type::Rows(_), Some(lines)) = (kind, row[name].as_array_mut()) {
            lines
                .iter_mut()
                .for_each(|line| line["Ref_Key"] = key.clone());
        } else if is_folder {
            row[name] = Value::Null;
        }
    }
    Ok(data.insert(object, row))
}

pub fn post(
    configuration: &Configuration,
    data: &mut Data,
    object: &Object,
    old: &Value,
) -> Outcome<()> {
    if old["DeletionMark"] == true {
        return Err(Refusal::business(
            "Помеченный на удаление документ не может быть проведен!",
        ));
    }
    clear_movements(configuration, data, old);
    let document = change(data, object, old, &json!({ "Posted": true }))?;
    let movements = (object.post_handler)(&document, data).map_err(Refusal::business)?;
    let mut lines = std::collections::HashMap::new();
    for (register, mut record) in movements {
        let line = lines.entry(register).or_insert(0);
        *line += 1;
        record["LineNumber"] = json!(line);
        record["Recorder"] = document["Ref_Key"].clone();
        record["Recorder_Key"] = document["Ref_Key"].clone();
        record["Recorder_Type"] = format!("StandardODATA.{}", object.name).into();
        if record["Period"].is_null() {
            record["Period"] = document["Date"].clone();
        }
        store(data, &configuration.set(register)?.object, &record)?;
    }
    Ok(())
}

pub fn unpost(
    configuration: &Configuration,
    data: &mut Data,
    object: &Object,
    old: &Value,
) -> Outcome<()> {
    clear_movements(configuration, data, old);
    change(data, object, old, &json!({ "Posted": false })).map(drop)
}

/// References to the object are left dangling.
pub fn destroy(configuration: &Configuration, data: &mut Data, object: &Object, old: &Value) {
    if object.kind == Kind::Document {
        clear_movements(configuration, data, old);
    }
    data.remove(object, |row| row == old);
}

/// Replaces the records of the recorder that `key` names.
pub fn rewrite_records(
    data: &mut Data,
    register: &Object,
    key: &Value,
    sent: &Value,
) -> Outcome<()> {
    let Some(records) = sent["RecordSet"].as_array() else {
        return Err(Refusal::new(400, 5, "Не указано свойство RecordSet"));
    };
    let recorder = identity(&register.recorder, key);
    data.remove(register, |record| {
        identity(&register.recorder, record) == recorder
    });
    for (record, line) in records.iter().zip(1..) {
        let mut record = draft(data, register, record)?;
        assign(&register.recorder, &mut record, key)?;
        record["LineNumber"] = line.into();
        store(data, register, &record)?;
    }
    Ok(())
}

fn clear_movements(configuration: &Configuration, data: &mut Data, document: &Value) {
    for set in configuration
        .sets
        .iter()
        .filter(|set| set.role == Role::Records)
    {
        let recorder = &set.object.recorder[0].name;
        data.remove(&set.object, |record| {
            record[recorder] == document["Ref_Key"]
        });
    }
}
