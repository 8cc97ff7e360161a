//! Which values cannot share a variable: one is written while the other is live, with something else in a field.

use attrium_attributes::payload::merges::{dissolve, resolve};
use attrium_attributes::payload::{Field, Fields};
use rustc_hash::FxHashMap;

use super::affinity::{Affinity, webs};
use super::liveness::{Live, Liveness};
use super::waits::Waits;
use crate::mir::{Class, Function, Op, Reg};

/// For each field of each payload, the earliest payload that is sure to have the same in it.
pub struct FieldOrigins(FxHashMap<(Reg, Field), (Reg, Field)>);

impl FieldOrigins {
    pub fn new(function: &Function) -> Self {
        let (mut same, mut merges) = (FxHashMap::default(), Vec::new());
        for block in &function.blocks {
            for phi in block.phis.iter().filter(|phi| function.shapes[phi.dst].class == Class::Payload) {
                merges.extend(Field::ALL.map(|field| {
                    ((phi.dst, field), phi.sources.iter().map(|&source| (source, field)).collect())
                }));
            }
            for inst in &block.insts {
                let Some((dst, source)) = inst.dst.zip(inst.carried()) else { continue };
                let kept = Field::ALL
                    .into_iter()
                    .filter(|&kept| !matches!(inst.op, Op::Update { field, .. } if field == kept));
                same.extend(kept.map(|field| ((dst, field), (source, field))));
            }
        }
        dissolve(&merges, None, &mut same);
        Self(same)
    }

    pub fn origin(&mut self, payload: Reg, field: Field) -> Reg {
        resolve(&mut self.0, (payload, field)).0
    }
}

/// For each value, those of its web that it cannot share a variable with.
#[derive(Default)]
pub(super) struct Conflicts(FxHashMap<Reg, Vec<Reg>>);

/// The making of a value.
struct Write {
    dst: Reg,
    live: Fields,
    /// The payload that it is made from, and the field that then changes.
    carried: Option<(Reg, Option<Field>)>,
}

impl Write {
    /// Whether sharing a variable with `other` would mean working in place, on none of these fields.
    fn spares(&self, other: Reg, fields: Fields) -> bool {
        self.carried.is_some_and(|(source, changed)| {
            source == other && changed.is_none_or(|field| !fields.contains(field))
        })
    }
}

struct Finder {
    webs: Vec<Option<usize>>,
    origins: FieldOrigins,
    /// For each block, the scalars that other lanes may be waiting with.
    held: Vec<Live>,
    conflicts: Conflicts,
}

impl Finder {
    fn add(&mut self, a: Reg, b: Reg) {
        if a != b && self.webs[a].is_some() && self.webs[a] == self.webs[b] {
            self.conflicts.0.entry(a).or_default().push(b);
            self.conflicts.0.entry(b).or_default().push(a);
        }
    }

    /// Finds the conflicts with what the writing lanes still need.
    fn against_live(&mut self, write: &Write, live: &Live) {
        let Some(web) = self.webs[write.dst] else { return };
        let mut found = Vec::new();
        for (&other, &fields) in live.iter().filter(|entry| self.webs[*entry.0] == Some(web)) {
            // A copy writes all the fields, and only the live ones are sure to be right.
            let is_kept = |field| {
                write.live.contains(field)
                    && self.origins.origin(write.dst, field) == self.origins.origin(other, field)
            };
            found.extend((!write.spares(other, fields) && !fields.iter().all(is_kept)).then_some(other));
        }
        found.into_iter().for_each(|other| self.add(write.dst, other));
    }

    /// Finds the conflicts with what other lanes wait with, while `block` runs.
    fn against_held(&mut self, write: &Write, block: usize) {
        let held = self.held[block].iter().filter(|&(&other, &fields)| !write.spares(other, fields));
        held.map(|(&other, _)| other)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|other| self.add(write.dst, other));
    }
}

impl Conflicts {
    pub fn find(function: &Function, affinities: &[Affinity], waits: &Waits) -> Self {
        let webs = webs(function, affinities);
        let is_followed = |reg: Reg| webs[reg].is_some();
        let liveness = Liveness::new(function, &is_followed);
        let mut held = vec![Live::default(); function.blocks.len()];
        for (block, live) in liveness.starts.iter().enumerate() {
            for (&reg, &fields) in live {
                for other in waits.threats(function, block, reg) {
                    let entry = held[other].entry(reg).or_default();
                    *entry = *entry | fields;
                }
            }
        }

        let mut finder = Finder {
            webs: webs.clone(),
            origins: FieldOrigins::new(function),
            held,
            conflicts: Self::default(),
        };
        for (index, block) in function.blocks.iter().enumerate() {
            let start = liveness.walk(index, |inst, result, live| {
                let Some(dst) = inst.dst else { return };
                let changed = if let Op::Update { field, .. } = inst.op { Some(field) } else { None };
                let write =
                    Write { dst, live: result, carried: inst.carried().map(|source| (source, changed)) };
                finder.against_live(&write, live);
                finder.against_held(&write, index);
                inst.late_uses().for_each(|source| finder.add(dst, source));
            });
            for phi in &block.phis {
                let live = start.get(&phi.dst).copied().unwrap_or_default();
                finder.against_live(&Write { dst: phi.dst, live, carried: None }, &start);
                for (&source, &from) in phi.sources.iter().zip(&block.predecessors) {
                    finder.against_held(&Write { dst: phi.dst, live, carried: Some((source, None)) }, from);
                }
            }
        }
        finder.conflicts
    }

    pub fn of(&self, value: Reg) -> &[Reg] {
        self.0.get(&value).map_or(&[], Vec::as_slice)
    }
}
