//! One program for every target, so that the gateway is linked once. `FUZZ_TARGET` chooses.

#![no_main]

use std::sync::LazyLock;

use routegate::fuzz;

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
    Ok("map") => fuzz::map,
    Ok("yaml") => fuzz::yaml,
    Ok("sql") => fuzz::sql,
    Ok("query") => fuzz::query,
    Ok("envelope") => fuzz::envelope,
    Ok("import_openapi") => fuzz::import_openapi,
    Ok("import_database") => fuzz::import_database,
    other => panic!("FUZZ_TARGET names no target: {other:?}"),
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));
