//! The product, tested through its real binary, real sockets and real databases.

mod support;

mod access;
mod arguments;
mod builtins;
mod chinook;
mod commands;
mod cors;
mod docs;
mod gate;
mod limits;
mod lint;
mod listing;
mod log;
mod map_forms;
mod protocol;
mod reload;
mod respond;
mod sql;
mod tools;
