//! The product, tested through its real binary, real sockets and real databases.

mod support;

mod access;
mod arguments;
mod builtins;
mod chinook;
mod commands;
mod cors;
mod docs;
mod engines;
mod export;
mod gate;
mod import_database;
mod import_openapi;
mod limits;
mod lint;
mod listing;
mod log;
mod map_forms;
mod outages;
mod protocol;
mod reload;
mod respond;
mod sql;
mod tools;
mod upstream_answers;
mod upstream_requests;
