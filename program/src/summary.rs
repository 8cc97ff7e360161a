//! The part of a file of models that `attrium summarize` writes after them. `docs/reference/summaries.md` defines it.
//!
//! It lists a library's symbols, what its facts rest on, and the [outline](crate::outline) of each function. Only the
//! questions need the outlines, so those are read when they are turned into IR.

mod body;
mod join;
mod to_ir;
mod words;

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

pub use join::{Contested, join};
pub use words::{Fault, quote, symbol};
use words::{Line, Result};

type Name = Box<[u8]>;

/// How a summary defines a symbol that others can name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Strength {
    Strong,
    Weak,
    /// Any other definition is a copy of the same source.
    Copy,
}

/// What a program's own inputs have of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Absent,
    /// They declare it, or have a copy of an inline function.
    Named,
    /// Code without IR defines it.
    Native,
    Defined,
}

impl Presence {
    pub fn of(global: &attrium_ir::Global) -> Self {
        if global.is_declaration() || global.linkage.is_odr() { Self::Named } else { Self::Defined }
    }
}

/// The most stack that a call of a function takes.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    pub name: Name,
    pub bytes: u32,
    /// Whether the functions that end the process are not counted.
    pub leaves_out_exits: bool,
}

/// A library, as its summary has it.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// What messages call its file.
    pub file: Arc<str>,
    text: Arc<str>,
    /// How many lines of the file come before the text.
    lines_before: usize,
    /// The files of the summaries that it was made from, as seen from its own directory.
    pub uses: Vec<String>,
    /// The functions whose built-in models its facts rest on, and the symbols that switch one of those off.
    pub(crate) standard: Vec<Name>,
    pub(crate) unless: Vec<Name>,
    /// The functions whose summaries its facts rest on.
    borrowed: Vec<Name>,
    defined: Vec<(Name, Strength)>,
    needed: Vec<Name>,
    pub(crate) stacks: Vec<Stack>,
    /// Whether it has only models and symbols.
    pub lacks_outlines: bool,
}

impl Summary {
    /// Reads all but the outlines.
    pub(crate) fn read(file: Arc<str>, text: &str, lines_before: usize) -> Result<Self> {
        let mut summary = Self { file, text: text.into(), lines_before, ..Self::default() };
        let mut end = None;
        for mut line in words::lines(text, lines_before).filter(|line| !line.is_indented) {
            if end.is_some() {
                return line.expected("the end of the file");
            }
            match line.word()? {
                "end" => end = Some(line.number),
                kind => summary.entry(kind, &mut line)?,
            }
        }
        // One that is cut short would lack calls.
        let (line, message) =
            (lines_before + text.lines().count(), "the summary is cut short: it has no `end`".into());
        end.map(|_| summary).ok_or(Fault { line, column: 1, message })
    }

    fn entry(&mut self, kind: &str, line: &mut Line<'_>) -> Result<()> {
        match kind {
            "uses" => self.uses.push(String::from_utf8_lossy(&line.string()?).into()),
            "standard" => self.standard.extend(line.symbols()?),
            "unless" => self.unless.extend(line.symbols()?),
            "borrowed" => self.borrowed.extend(line.symbols()?),
            "stack" => {
                let (name, bytes) = (line.symbol()?, line.number()?);
                self.stacks.push(Stack { name, bytes, leaves_out_exits: line.eat("without-exits") });
            }
            "declare" | "import" => self.needed.push(line.first_symbol()?),
            "outline" | "variable" | "alias" | "defines" => {
                self.lacks_outlines |= kind == "defines";
                let strength = match line.linkage()? {
                    "internal" | "private" => return Ok(()),
                    "external" => Strength::Strong,
                    "weak" => Strength::Weak,
                    _ => Strength::Copy,
                };
                self.defined.push((line.first_symbol()?, strength));
            }
            "target" | "noted" | "finds-code" | "assembly" | "annotation" | "constructor" | "destructor"
            | "used" | "compiler-used" => {}
            _ => return line.back().expected("an entry of a summary"),
        }
        Ok(())
    }

    /// The symbols that the library defines.
    pub fn defined(&self) -> impl Iterator<Item = &[u8]> {
        self.defined.iter().map(|entry| &*entry.0)
    }

    /// Those that it leaves to others.
    pub fn needed(&self) -> impl Iterator<Item = &[u8]> {
        self.needed.iter().map(|name| &**name)
    }

    fn with(&self, wanted: Strength) -> impl Iterator<Item = &[u8]> {
        self.defined.iter().filter(move |entry| entry.1 == wanted).map(|entry| &*entry.0)
    }

    /// Whether both are of one library, though perhaps of two versions.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        self.text == other.text
            || self.with(Strength::Strong).next().is_some()
                && self.with(Strength::Strong).eq(other.with(Strength::Strong))
    }

    /// A hash that summaries share if they are alike.
    pub(crate) fn likeness(&self) -> u64 {
        let names: Vec<&[u8]> = self.with(Strength::Strong).collect();
        FxBuildHasher.hash_one((&names, names.is_empty().then_some(&self.text)))
    }

    /// Whether both are the same summary.
    pub fn is_same(&self, other: &Self) -> bool {
        self.text == other.text && self.lines_before == other.lines_before
    }
}

/// What becomes of some summaries in one program.
#[derive(Clone, Debug, Default)]
pub struct Fit {
    /// For each summary, whether the program leaves true all that its facts rest on.
    pub is_settled: Vec<bool>,
    /// For each, whether the program's own inputs define all of it.
    pub is_replaced: Vec<bool>,
    /// The symbols that have two definitions, of which a call may get either.
    pub contested: BTreeSet<Name>,
}

impl Fit {
    pub fn new(summaries: &[Arc<Summary>], presence: impl Fn(&[u8]) -> Presence) -> Self {
        let is_defined = |name: &[u8]| presence(name) == Presence::Defined;
        let is_replaced: Vec<bool> = summaries
            .iter()
            .map(|it| it.with(Strength::Strong).next().is_some() && it.with(Strength::Strong).all(is_defined))
            .collect();
        let (mut definers, mut contested) = (FxHashMap::default(), BTreeSet::new());
        for (index, summary) in summaries.iter().enumerate().filter(|entry| !is_replaced[entry.0]) {
            for (name, strength) in summary.defined.iter().filter(|entry| entry.1 != Strength::Copy) {
                // Among libraries, the order of the link decides, even against a weak definition.
                let is_repeated = definers.insert(&**name, index).is_some();
                if if is_defined(name) { *strength == Strength::Strong } else { is_repeated } {
                    contested.insert(name.clone());
                }
            }
        }
        let switches: FxHashSet<&[u8]> =
            summaries.iter().flat_map(|it| &it.unless).map(|name| &**name).collect();
        let named = summaries.iter().flat_map(|it| it.defined().chain(it.needed()));
        let thrown: FxHashSet<&[u8]> = named.filter(|name| switches.contains(name)).collect();
        let holds = |summary: &Arc<Summary>| {
            summary.with(Strength::Strong).all(|name| !is_defined(name) && !contested.contains(name))
                && summary.borrowed.iter().all(|name| !is_defined(name) && !contested.contains(name))
                && summary
                    .standard
                    .iter()
                    .all(|name| presence(name) < Presence::Native && !definers.contains_key(&**name))
                && summary
                    .unless
                    .iter()
                    .all(|name| presence(name) == Presence::Absent && !thrown.contains(&**name))
        };
        let mut is_settled: Vec<bool> = summaries.iter().map(holds).collect();
        let mut users = vec![Vec::new(); summaries.len()];
        for (index, summary) in summaries.iter().enumerate() {
            summary
                .borrowed
                .iter()
                .filter_map(|name| definers.get(&**name))
                .for_each(|&it| users[it].push(index));
        }
        let mut pending: Vec<usize> = (0..summaries.len()).filter(|&index| !is_settled[index]).collect();
        while let Some(index) = pending.pop() {
            pending.extend(users[index].iter().filter(|&&user| std::mem::take(&mut is_settled[user])));
        }
        Self { is_settled, is_replaced, contested }
    }
}
