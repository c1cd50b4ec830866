//! One program for every target, so that the gateway is linked once. `FUZZ_TARGET` chooses.

#![cfg_attr(fuzzing, no_main)]

#[cfg(fuzzing)]
use {routegate::fuzz, std::sync::LazyLock};

#[cfg(fuzzing)]
static TARGET: LazyLock<fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("FUZZ_TARGET").unwrap_or_default();
    fuzz::target(&name).unwrap_or_else(|| panic!("FUZZ_TARGET names no target: {name:?}"))
});

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET(input));

#[cfg(not(fuzzing))]
fn main() -> Result<(), &'static str> {
    Err("this needs the instrumented build that tests/fuzz/run makes")
}
