//! One program for every target, so that the gateway is linked once. `FUZZ_TARGET` chooses.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
use {routegate::fuzz, std::sync::LazyLock};

#[cfg(fuzzing)]
static TARGET: LazyLock<fn(&[u8])> =
    LazyLock::new(|| match std::env::var("FUZZ_TARGET").as_deref() {
        Ok("map") => fuzz::map,
        Ok("yaml") => fuzz::yaml,
        Ok("sql") => fuzz::sql,
        Ok("query") => fuzz::query,
        Ok("envelope") => fuzz::envelope,
        Ok("answer") => fuzz::answer,
        Ok("edmx") => fuzz::edmx,
        Ok("import_openapi") => fuzz::import_openapi,
        Ok("import_database") => fuzz::import_database,
        other => panic!("FUZZ_TARGET names no target: {other:?}"),
    });

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this needs the instrumented build that tests/fuzz/run makes")
}
