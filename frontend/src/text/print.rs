//! The printer, which writes what LLVM writes, comments aside.
//!
//! [`slots`] first gives a number to all that has no name. After that, any part of the module can be
//! printed without the rest, so parts are printed in parallel, a wave at a time, and written in order.

mod constants;
mod globals;
mod instructions;
mod metadata;
mod output;
pub(super) mod slots;
mod survey;
mod types;

use std::io::{self, Write};
use std::ops::Range;

use attrium_ir::{Body, GlobalId, GlobalKind, Module, Pools};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub(super) use self::output::Output;
use self::slots::{Locals, Slots};

/// About how many lines one task prints.
const PART_LINES: usize = 2048;
/// How many parts each thread has in a wave. Two waves are in memory at once.
const WAVE_PARTS: usize = 16;

/// Writes a module as text. Types, attribute groups, comdats and metadata that nothing uses are left out.
///
/// The writes are few and large, so `out` needs no buffer.
pub fn print(module: &Module, out: &mut dyn Write) -> io::Result<()> {
    let slots = Slots::complete(module);
    let parts = parts(&slots);
    let mut waves = parts.chunks(WAVE_PARTS * rayon::current_num_threads());
    let (mut ready, mut next) = (Vec::<Vec<u8>>::new(), Vec::new());
    loop {
        let wave = waves.next().unwrap_or_default();
        next.resize_with(wave.len(), Vec::new);
        rayon::in_place_scope(|scope| {
            scope.spawn(|_| {
                next.par_iter_mut().zip(wave).with_max_len(1).for_each(|(buffer, part)| {
                    let mut printer = Printer::new(&slots, std::mem::take(buffer));
                    printer.part(part);
                    *buffer = printer.out.bytes;
                });
            });
            ready.iter().try_for_each(|buffer| out.write_all(buffer))
        })?;
        if wave.is_empty() {
            return Ok(());
        }
        std::mem::swap(&mut ready, &mut next);
    }
}

/// What [`print()`] writes.
pub fn to_string(module: &Module) -> String {
    let mut bytes = Vec::new();
    print(module, &mut bytes).expect("writing to memory cannot fail");
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

enum Part {
    /// The settings, types and comdats.
    Head,
    /// A range of [`Slots::order`].
    Globals(Range<usize>),
    /// The attribute groups and the named metadata.
    Tail,
    /// A range of node numbers.
    Nodes(Range<usize>),
}

fn parts(slots: &Slots<'_>) -> Vec<Part> {
    let count = slots.survey().nodes.len();
    let nodes = (0..count).step_by(PART_LINES).map(|start| Part::Nodes(start..count.min(start + PART_LINES)));
    let globals = runs(slots.module, slots.order(), PART_LINES).into_iter().map(Part::Globals);
    [Part::Head].into_iter().chain(globals).chain([Part::Tail]).chain(nodes).collect()
}

/// Cuts a list of globals into runs of about `lines` lines.
fn runs(module: &Module, globals: &[GlobalId], lines: usize) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut size) = (Vec::new(), 0, 0);
    for (index, &id) in globals.iter().enumerate() {
        size += 4 + module[id].body().map_or(0, Body::inst_count);
        if size >= lines || index + 1 == globals.len() {
            runs.push(start..index + 1);
            (start, size) = (index + 1, 0);
        }
    }
    runs
}

/// Prints into a buffer, on one thread.
pub(super) struct Printer<'p, 'm> {
    pub out: Output<'p, 'm>,
    module: &'m Module,
    pools: &'m Pools,
    slots: &'p Slots<'m>,
    /// The functions that a `blockaddress` has named.
    addressed: FxHashMap<GlobalId, Option<Locals<'m>>>,
}

impl<'p, 'm> Printer<'p, 'm> {
    pub fn new(slots: &'p Slots<'m>, mut bytes: Vec<u8>) -> Self {
        bytes.clear();
        let (module, pools) = (slots.module, &slots.module.pools);
        Self {
            out: Output { bytes, pools, slots: Some(slots) },
            module,
            pools,
            slots,
            addressed: FxHashMap::default(),
        }
    }

    fn part(&mut self, part: &Part) {
        match part {
            Part::Head => self.head(),
            Part::Globals(range) => {
                let (order, module) = (self.slots.order(), self.module);
                let kind = |position: usize| std::mem::discriminant(&module[order[position]].kind);
                for position in range.clone() {
                    let id = order[position];
                    let is_function = matches!(module[id].kind, GlobalKind::Function(_));
                    self.out
                        .text_if(is_function || position == 0 || kind(position - 1) != kind(position), "\n");
                    self.global(id);
                }
            }
            Part::Tail => {
                self.attribute_groups();
                self.named_metadata();
            }
            Part::Nodes(range) => range.clone().for_each(|number| self.node_definition(number)),
        }
    }
}
