//! What each pointer may point to, kept for a library's user to ask about.
//!
//! It is a solve of its own, in which a function has one instance, so that a value has one answer. Two pointers may
//! alias if they share an object at offsets that overlap, or if one is unknown and the other is too or has escaped.

use attrium_ir::{EntityRef, GlobalId, InstId, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use super::constraint::{Base, Object, Word};
use super::program::Program;
use super::solver::{Marks, Solver};
use super::span::{Region, Span};

/// Something that a pointer may point into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pointee {
    /// A variable or a function.
    Global(GlobalId),
    /// All the memory that one `alloca` or allocating call ever yields.
    Allocation(GlobalId, InstId),
}

/// A pointer of a function's view, and how many bytes from it are meant; `None` for any in its object.
pub type Located = (GlobalId, Value, Option<u64>);

#[derive(Clone, Default)]
struct Address {
    /// Sorted.
    objects: Vec<(Object, Span)>,
    /// Whether it may also point to anything that has escaped.
    is_unknown: bool,
    /// Whether one of its objects has escaped.
    has_escaped: bool,
}

impl Address {
    fn of(solver: &Solver<'_>, word: Word) -> Self {
        let function = |id: GlobalId| (Object(id.as_u32()), Span::ANY);
        let (mut objects, is_unknown) = match word.base {
            Base::Nothing => (Vec::new(), false),
            Base::Small | Base::Unknown => (Vec::new(), true),
            Base::Function(id) => (vec![function(id)], false),
            Base::Object(object) => (vec![(object, word.shift)], false),
            Base::Node(node) => {
                let state = solver.node(node);
                let (lost, kept): (Vec<_>, Vec<_>) = (state.pointees.iter())
                    .map(|pointee| (pointee.object, pointee.offsets + word.shift))
                    .partition(|entry| solver.is_lost(entry.0));
                let functions = solver.sets.members(state.functions).iter().copied().map(function);
                let is_unknown = solver.marks(node).intersects(Marks::UNKNOWN | Marks::SMALL);
                (kept.into_iter().chain(functions).collect(), is_unknown || !lost.is_empty())
            }
        };
        objects.sort_unstable();
        let is_out =
            |&(object, _): &(Object, Span)| solver.has_escaped(object.0 as usize) || solver.is_lost(object);
        Self { has_escaped: objects.iter().any(is_out), objects, is_unknown }
    }
}

/// The pointers of a program. Those of a function that is never called are taken to be unknown.
#[derive(Default)]
pub struct Aliases {
    addresses: SecondaryMap<GlobalId, FxHashMap<Value, Address>>,
    global_count: usize,
    allocations: FxHashMap<Object, (GlobalId, InstId)>,
}

impl Aliases {
    /// Solves the pointers of a program.
    pub fn solve(source: &attrium_program::Program<'_>) -> Self {
        let mut program = Program::new(source);
        program.notes_pointers = true;
        let solver = Solver::solve(&program);
        let mut aliases = Self { global_count: source.module.globals.len(), ..Self::default() };
        for notes in &solver.notes {
            let Some((id, view)) = notes.functions.first().and_then(|&id| Some((id, program.view(id)?)))
            else {
                continue;
            };
            let base = |value: Value| notes.addresses.get(&value).map(|word| word.base);
            for inst in view.body.insts() {
                let makes = matches!(view.body[inst].op, Op::Alloca { .. } | Op::Call(_) | Op::Invoke(_))
                    && view.body.operands(inst).iter().all(|&operand| base(operand) != base(inst.into()));
                if let (true, Some(Base::Object(object)), Some(own)) =
                    (makes, base(inst.into()), view.original(inst))
                {
                    aliases.allocations.entry(object).or_insert((id, own));
                }
            }
            let addresses = notes.addresses.iter().map(|(&value, &word)| (value, Address::of(&solver, word)));
            aliases.addresses[id] = addresses.collect();
        }
        aliases
    }

    /// All that a pointer of a function's view may point into, sorted; `None` if that is not known.
    pub fn pointees(&self, function: GlobalId, pointer: Value) -> Option<Vec<Pointee>> {
        let address = self.addresses[function].get(&pointer).filter(|address| !address.is_unknown)?;
        let name = |&(object, _): &(Object, Span)| match object.0 as usize {
            index if index < self.global_count => Some(Pointee::Global(GlobalId::new(index))),
            _ => self.allocations.get(&object).map(|&(function, inst)| Pointee::Allocation(function, inst)),
        };
        let mut pointees = address.objects.iter().map(name).collect::<Option<Vec<_>>>()?;
        pointees.sort_unstable();
        pointees.dedup();
        Some(pointees)
    }

    /// False if the two never have a byte in common, whenever each is computed.
    pub fn may_overlap(&self, first: Located, second: Located) -> bool {
        let address = |(function, pointer, _): Located| self.addresses[function].get(&pointer);
        let Some((left, right)) = address(first).zip(address(second)) else { return true };
        let region = |(_, _, size): Located, offsets| {
            size.map_or(Region::ALL, |size| Region::bytes(offsets, Some(size)))
        };
        let is_shared = |&(object, offsets): &(Object, Span)| {
            let rest = &right.objects[right.objects.partition_point(|entry| entry.0 < object)..];
            let mut same = rest.iter().take_while(|entry| entry.0 == object);
            same.any(|entry| region(first, offsets).overlaps(region(second, entry.1)))
        };
        (left.is_unknown && (right.is_unknown || right.has_escaped))
            || (right.is_unknown && left.has_escaped)
            || left.objects.iter().any(is_shared)
    }
}
