//! The mathematical functions that the sqlite3 shell has and that the bundled library lacks.

use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::types::{Value, ValueRef};

type UnaryFunction = (&'static str, fn(f64) -> f64);
type BinaryFunction = (&'static str, fn(f64, f64) -> f64);

const ROUNDINGS: [UnaryFunction; 4] = [
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("ceiling", f64::ceil),
    ("trunc", f64::trunc),
];
const UNARY: [UnaryFunction; 2] = [("sqrt", f64::sqrt), ("exp", f64::exp)];
const LOGARITHMS: [UnaryFunction; 4] = [
    ("ln", f64::ln),
    ("log", f64::log10),
    ("log10", f64::log10),
    ("log2", f64::log2),
];
const BINARY: [BinaryFunction; 3] = [
    ("pow", f64::powf),
    ("power", f64::powf),
    ("mod", |left, right| left % right),
];

pub fn add(connection: &Connection) -> rusqlite::Result<()> {
    let pure = FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    for (name, round) in ROUNDINGS {
        connection.create_scalar_function(name, 1, pure, move |call| match call.get_raw(0) {
            ValueRef::Integer(integer) => Ok(Value::Integer(integer)),
            _ => Ok(number(call, 0).map(round).into()),
        })?;
    }
    for (name, apply) in UNARY {
        connection
            .create_scalar_function(name, 1, pure, move |call| Ok(number(call, 0).map(apply)))?;
    }
    for (name, apply) in LOGARITHMS {
        let positive = |call: &Context| number(call, 0).filter(|number| *number > 0.0);
        connection
            .create_scalar_function(name, 1, pure, move |call| Ok(positive(call).map(apply)))?;
    }
    for (name, apply) in BINARY {
        let both = |call: &Context| number(call, 0).zip(number(call, 1));
        connection.create_scalar_function(name, 2, pure, move |call| {
            Ok(both(call).map(|(left, right)| apply(left, right)))
        })?;
    }
    Ok(())
}

fn number(call: &Context, index: usize) -> Option<f64> {
    match call.get_raw(index) {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        other => other
            .as_str()
            .ok()?
            .trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite()),
    }
}
