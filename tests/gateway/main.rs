//! The product, tested through its real binary, real sockets and real databases.

mod support;

mod access;
mod arguments;
mod builtins;
mod cache;
mod chinook;
mod commands;
mod cors;
mod data;
mod docs;
mod engines;
mod export;
mod gate;
mod idempotency;
mod import_database;
mod import_openapi;
mod journal;
mod jwt;
mod limits;
mod lint;
mod listing;
mod log;
mod map_forms;
mod operations;
mod outages;
mod protocol;
mod rates;
mod reload;
mod replicas;
mod respond;
mod sql;
mod tokens;
mod tools;
mod upstream_answers;
mod upstream_requests;
