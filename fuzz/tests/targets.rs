//! The fuzz targets, on a few seeded mutations: no fuzzer is needed to keep them working.

use attrium_fuzz::generate::Recipe;
use attrium_fuzz::{load, targets};
use fastrand::Rng;

/// Calls `target` with `bytes`, and with copies that have one byte changed.
fn mutate(bytes: &[u8], rng: &mut Rng, target: fn(&[u8])) {
    target(bytes);
    for _ in 0..20 {
        let mut mutant = bytes.to_vec();
        mutant[rng.usize(..bytes.len())] = bytes[rng.usize(..bytes.len())];
        target(&mutant);
    }
}

#[test]
fn damaged_inputs_cause_no_panic() {
    let rng = &mut Rng::with_seed(1);
    for seed in 0..30 {
        let source = Recipe::from_seed(seed).text();
        let mut bitcode = Vec::new();
        attrium_frontend::bitcode::write(&load(&source).unwrap(), &mut bitcode).unwrap();
        mutate(source.as_bytes(), rng, targets::text);
        mutate(&bitcode, rng, targets::bitcode);
        targets::solver(&bitcode[..4 * seed as usize]);
    }
}
