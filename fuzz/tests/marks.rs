//! No execution of a generated program contradicts what its values are said to carry.

use attrium_oracle::interpret::Tally;

#[test]
fn annotations_are_sound() {
    let mut tally = Tally::default();
    for seed in 0..100 {
        attrium_fuzz::marks::check(seed, &mut tally).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
    }
    assert!(tally.tested[&("argument", "range")] > 100);
}
