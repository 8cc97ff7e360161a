//! The generated tables, searched where they lie: there is nothing to build at start-up.
//!
//! One has all of LLVM 22's intrinsics, the other those that LLVM 23 added or changed. Their lines are
//! sorted, and each starts with its key:
//!
//! - `abs $0 #0`: an intrinsic, and the keys of its signature and attributes.
//! - `$0 int : same(0) i1`: the results, a colon and the arguments, each a `Constraint` whose first
//!   number counts through both. `|` separates the forms of an intrinsic that has several.
//! - `#0 nounwind @2 immarg`: the function's attributes, then those of the result (`@0`) and of the
//!   arguments (from `@1`).

use std::str::FromStr;

use attrium_ir::Release;

fn table(release: Release) -> &'static str {
    static LLVM_22: &str = include_str!("table.txt");
    static LLVM_23: &str = include_str!("table-23.txt");
    match release {
        Release::Llvm22 => LLVM_22,
        Release::Llvm23 => LLVM_23,
    }
}

/// The line of one intrinsic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Row {
    pub name: &'static str,
    release: Release,
    signatures_key: &'static str,
    attributes_key: &'static str,
}

impl Row {
    fn parse(release: Release, line: &'static str) -> Option<Self> {
        let mut words = line.split(' ');
        let name = words.next().filter(|name| name.starts_with(char::is_alphabetic))?;
        Some(Self { name, release, signatures_key: words.next()?, attributes_key: words.next()? })
    }

    pub fn signatures(self) -> &'static str {
        definition(self.release, self.signatures_key)
    }

    pub fn attributes(self) -> &'static str {
        definition(self.release, self.attributes_key)
    }
}

pub(super) fn number<T: FromStr>(text: &str) -> T {
    text.parse().unwrap_or_else(|_| unreachable!("the table has `{text}` for a number"))
}

fn definition(release: Release, key: &str) -> &'static str {
    first_line_from(release, key.as_bytes())[key.len()..].trim_start()
}

/// The first line that does not sort before `key`; empty if there is none.
fn first_line_from(release: Release, key: &[u8]) -> &'static str {
    let bytes = table(release).as_bytes();
    let line_end = |start: usize| memchr::memchr(b'\n', &bytes[start..]).map_or(bytes.len(), |at| start + at);
    let (mut low, mut high) = (0, bytes.len());
    while low < high {
        let middle = low.midpoint(high);
        let start = memchr::memrchr(b'\n', &bytes[..middle]).map_or(0, |at| at + 1);
        let end = line_end(middle);
        if &bytes[start..end] < key {
            low = (end + 1).min(bytes.len());
        } else {
            high = start;
        }
    }
    table(release)[low..line_end(low)].trim_end()
}

/// The entry that `name` starts with. As in LLVM, the search follows dotted components for as long as
/// any entry has them, and does not back up: `memcpy.element.x` is no `memcpy`.
pub(super) fn longest_prefix(release: Release, name: &[u8]) -> Option<Row> {
    let mut longest = None;
    for end in memchr::memchr_iter(b'.', name).chain([name.len()]) {
        let prefix = &name[..end];
        match Row::parse(release, first_line_from(release, prefix))
            .filter(|row| row.name.as_bytes().starts_with(prefix))
        {
            Some(row) => longest = (row.name.len() == end).then_some(row),
            None => break,
        }
    }
    longest
}

pub(super) fn rows(release: Release) -> impl Iterator<Item = Row> {
    table(release).lines().filter_map(move |line| Row::parse(release, line))
}
