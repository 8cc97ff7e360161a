//! Payload liveness: which fields of a 2D-block address payload may still be read, at each point and across calls,
//! and which are constant or stay the same in a loop.
//!
//! A payload is a value, which each update makes anew, or a pointer to one that is updated in place. Both are followed
//! by name through phis, selects, arguments and results. A value that meets any other instruction has all its fields
//! read there. A pointer that does has escaped, and nothing is said of it.

mod liveness;
#[doc(hidden)]
pub mod merges;
mod names;
mod origins;
mod points;
mod steps;

use attrium_engine::Lattice;
use attrium_ir::{BlockId, GlobalId, InstId, Value};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::framework::Stage;
use crate::gpu::functions::Functions;
use liveness::{Backward, Live, LiveFields};
use names::Names;
use steps::Flow;

pub use attrium_ir::block2d::{Access, Address, Field, Malformed, Operation};

const FIELD_COUNT: usize = Field::ALL.len();

/// A set of fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Fields(u8);

impl Fields {
    /// No field.
    pub const NONE: Self = Self(0);
    /// Every field.
    pub const ALL: Self = Self((1 << FIELD_COUNT) - 1);

    /// Whether it has no field.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether it has `field`.
    pub fn contains(self, field: Field) -> bool {
        self.without(field) != self
    }

    /// The same set without `field`.
    #[must_use]
    pub fn without(self, field: Field) -> Self {
        Self(self.0 & !(1 << field as u8))
    }

    /// The members, in order.
    pub fn iter(self) -> impl Iterator<Item = Field> {
        Field::ALL.into_iter().filter(move |&field| self.contains(field))
    }
}

impl std::ops::BitOr for Fields {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl FromIterator<Field> for Fields {
    fn from_iter<I: IntoIterator<Item = Field>>(fields: I) -> Self {
        Self(fields.into_iter().fold(0, |bits, field| bits | 1 << field as u8))
    }
}

impl Lattice for Fields {
    fn bottom() -> Self {
        Self::NONE
    }

    fn join(&mut self, other: &Self) -> bool {
        attrium_engine::lattice::replace(self, *self | *other)
    }
}

/// One payload, just after an instruction that makes, changes, passes or reads it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Point {
    /// The instruction.
    pub inst: InstId,
    /// The payload's name.
    pub payload: Value,
    /// The fields that may still be read, through any name.
    pub live: Fields,
    /// The fields that are constants.
    pub constants: Vec<(Field, i64)>,
    /// The header of the innermost loop around the instruction, and the fields that are the same in all iterations.
    pub invariant: Option<(BlockId, Fields)>,
    /// The other live pointers that may point to the same payload.
    pub aliases: Vec<Value>,
    /// Whether the instruction updates a field that nothing reads.
    pub is_dead_update: bool,
}

/// The payloads of one function.
#[derive(Clone, Debug)]
pub struct FunctionPayloads {
    names: Names,
    /// Sorted by instruction.
    points: Vec<Point>,
}

impl FunctionPayloads {
    /// The name under which `value` is followed, if it is a payload: casts have the name of their operand.
    pub fn name(&self, value: Value) -> Option<Value> {
        self.names.of(value)
    }

    /// The pointers to payloads that escape: any of their fields may be read or changed at any time.
    pub fn escaped(&self) -> &[Value] {
        &self.names.escaped
    }

    /// The facts after each instruction that touches a payload, in order.
    pub fn points(&self) -> &[Point] {
        &self.points
    }

    /// The facts after one instruction.
    pub fn points_at(&self, inst: InstId) -> &[Point] {
        let rest = &self.points[self.points.partition_point(|point| point.inst < inst)..];
        &rest[..rest.partition_point(|point| point.inst == inst)]
    }
}

/// The payloads of each function.
#[derive(Clone, Debug, Default)]
pub struct Payloads(FxHashMap<GlobalId, FunctionPayloads>);

impl Payloads {
    /// The facts of one function; `None` if it has no payload.
    pub fn function(&self, id: GlobalId) -> Option<&FunctionPayloads> {
        self.0.get(&id)
    }

    /// Solves for one run of `kernel`, or else for the whole module, whose visible functions may be passed anything.
    pub(crate) fn solve(stage: &Stage<'_>, kernel: Option<GlobalId>) -> Self {
        let module = stage.program.module;
        if !module.globals.keys().any(|id| Operation::is_named(module.name(id))) {
            return Self::default();
        }
        let functions = Functions::new(stage, kernel);
        let names = names::find(&functions);
        let flows: Vec<_> =
            (0..names.len()).into_par_iter().map(|index| Flow::new(&functions, &names, index)).collect();
        let live = functions.solve(&LiveFields(&functions, &flows));
        let backward = |index: usize| Backward {
            flow: &flows[index],
            exit: &live[index].1,
            entry_of: |callee: usize| live[callee].0.clone(),
        };
        let starts: Vec<_> = (0..flows.len()).into_par_iter().map(|index| backward(index).starts()).collect();
        let known = origins::solve(&functions, &flows, &starts);

        let collect = |(flow, starts): (&Flow<'_>, Vec<Live>)| {
            let points = points::collect(&backward(flow.index), &starts, &known);
            (flow.node.id, FunctionPayloads { names: flow.names.clone(), points })
        };
        let has_payloads =
            |(flow, _): &(&Flow<'_>, _)| !flow.names.members.is_empty() || !flow.names.escaped.is_empty();
        Self(flows.par_iter().zip(starts).filter(has_payloads).map(collect).collect())
    }
}
