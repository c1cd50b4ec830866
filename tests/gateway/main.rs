//! Tests the product through its real binary, real sockets and real databases.

/// Runs each function on SQLite, and on PostgreSQL among the ignored tests.
macro_rules! on_both_engines {
    ($($test:ident),* $(,)?) => {
        mod sqlite {
            $(#[test] fn $test() { super::$test(crate::support::Engine::Sqlite) })*
        }
        mod postgres {
            $(#[test] #[ignore = "needs PostgreSQL"] fn $test() { super::$test(crate::support::Engine::Postgres) })*
        }
    };
}

mod support;

mod access;
mod agents;
mod answers;
mod approval;
mod arguments;
mod attributes;
mod audit;
mod bitrix24;
mod builtins;
mod cache;
mod casefold;
mod chinook;
mod commands;
mod connections;
mod console;
mod cors;
mod data;
mod docs;
mod engines;
mod export;
mod extends;
mod faults;
mod gate;
mod hosted;
mod idempotency;
mod ignore_empty;
mod import_database;
mod import_mcp;
mod import_openapi;
mod journal;
mod jwt;
mod layers;
mod limits;
mod lint;
mod listing;
mod log;
mod map_forms;
mod memory;
mod monitoring;
mod multipart;
mod notifications;
mod oauth;
mod odata;
mod operations;
mod operator;
mod optional_filters;
mod outages;
mod outcomes;
mod pages;
mod pins;
mod postgres;
mod protocol;
mod rates;
mod released;
mod reload;
mod replays;
mod replicas;
mod respond;
mod result_size;
mod rights_suite;
mod secrets;
mod sending;
mod servers;
mod shipping;
mod sign_in;
mod sql;
mod state;
mod state_folder;
mod steps;
mod tokens;
mod toolchain;
mod tools;
mod undo;
mod undo_tables;
mod upstream_requests;
mod upstream_responses;
