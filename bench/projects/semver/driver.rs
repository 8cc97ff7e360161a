//! Parses versions and requirements, whole and damaged, and compares all that parse.

use std::hint::black_box;
use std::panic::catch_unwind;

use semver::{Prerelease, Version, VersionReq};

const TEXTS: [&str; 7] = [
    "1.2.3",
    "0.0.1-alpha.1+build.007",
    "1.2.3-a-name-too-long-to-be-kept-inline.12",
    "18446744073709551615.0.0",
    ">=1.2.3-rc.1, <2",
    "~1.2, ^0.0.1-alpha, =1.*, <=1.2.3, >0.1",
    "*",
];

fn main() {
    let mut texts = vec![["1"; 40].join(",")];
    for text in TEXTS {
        for place in 0..=text.len() {
            let (before, after) = text.split_at(place);
            texts.push(before.to_owned());
            texts.extend(
                ["0", "9", ".", "-", "+", " ", ",", "é", "\0"].map(|extra| format!("{before}{extra}{after}")),
            );
        }
    }
    let (mut versions, mut requirements) = (Vec::new(), Vec::new());
    for text in &texts {
        versions.extend(catch_unwind(|| Version::parse(text).ok()).unwrap_or(None));
        requirements.extend(catch_unwind(|| VersionReq::parse(text).ok()).unwrap_or(None));
        let _ = catch_unwind(|| Prerelease::new(text));
    }
    for version in &versions {
        for other in &versions {
            let _ = catch_unwind(|| black_box(version.cmp_precedence(other)));
        }
        for requirement in &requirements {
            let _ = catch_unwind(|| black_box(requirement.matches(version)));
        }
    }
}
