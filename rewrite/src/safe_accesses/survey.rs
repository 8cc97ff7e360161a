//! Finds what one body shows to be addressable at each of its accesses and calls.
//!
//! It is a forward analysis of *claims* that hold on every path. An allocation or a check makes one, and whatever is not
//! [quiet](super::quiet) ends all but those about the body's own stack slots.

use std::ops::Range;

use attrium::ir::cfg::Cfg;
use attrium::ir::{
    AttrKind, Body, Call, EntityRef, GlobalId, InstId, Module, Op, Sanitizer, ThreadLocal, TypeId, Value,
};
use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::checked::{checked_access, is_checked_by};
use super::pointer::Pointer;
use super::quiet::Quiet;
use super::spans::Spans;
use crate::attributes::of_function;
use crate::callers::Callers;
use crate::likeness::calls_intrinsic;

/// The most bytes that one check covers whole.
const MAX_CHECKED: i64 = 16;
/// The most blocks times claims for which a body is solved.
const MAX_WORK: usize = 1 << 26;

/// What is addressable from a pointer.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Known {
    /// Until the present function returns.
    pub lasting: Spans,
    /// At least until something is freed. It has the lasting bytes too.
    pub now: Spans,
}

impl Known {
    fn seen_from(&self, offsets: [i64; 2]) -> Self {
        Self { lasting: self.lasting.seen_from(offsets), now: self.now.seen_from(offsets) }
    }

    pub fn combined(&self, other: &Self, combine: fn(&Spans, &Spans) -> Spans) -> Self {
        Self { lasting: combine(&self.lasting, &other.lasting), now: combine(&self.now, &other.now) }
    }
}

/// A pointer where it is accessed or passed.
pub(super) struct Use {
    pub pointers: [Pointer; 2],
    /// What its own body shows, without a check and with them.
    pub unchecked: Known,
    pub checked: Spans,
    /// Whether nothing may have been freed since the function's entry.
    pub is_fresh: bool,
}

impl Use {
    /// What it has from the parameter that it points into.
    fn inherited(&self, parameters: &[Option<Known>]) -> Option<Known> {
        let Pointer(root, offsets) = self.pointers[1];
        let Some(position) = root.as_arg() else { return Some(Known::default()) };
        let known = parameters[position as usize].as_ref()?.seen_from(offsets);
        Some(if self.is_fresh { known } else { Known { now: known.lasting.clone(), ..known } })
    }

    /// `None` while the parameter that it points into has had no call.
    pub fn known(&self, parameters: &[Option<Known>]) -> Option<Known> {
        let checked = Known { lasting: Spans::default(), now: self.checked.clone() };
        Some(
            self.inherited(parameters)?
                .combined(&self.unchecked, Spans::union)
                .combined(&checked, Spans::union),
        )
    }
}

#[derive(Default)]
pub(super) struct Summary {
    pub accesses: Vec<(InstId, i64, Use)>,
    /// Each with its callee and its position.
    pub arguments: Vec<(GlobalId, usize, Use)>,
}

/// That some bytes from a root are addressable. Each has a bit in the state.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Claim {
    /// They are a stack slot, or have been allocated on the heap.
    Made(Value, i64),
    Checked(Value, Range<i64>),
}

/// The bit that says that nothing has been freed since the entry.
const FRESH: usize = 0;

pub(super) struct Survey<'m> {
    pub module: &'m Module,
    pub callers: &'m Callers,
    pub quiet: Quiet,
    /// Whether the program leaves it to the sanitizer to poison memory.
    pub trusts_sizes: bool,
    pub may_pin: bool,
}

/// The claims of one body.
#[derive(Default)]
struct Claims {
    bits: FxHashMap<Claim, usize>,
    by_root: FxHashMap<Value, Vec<(usize, Claim)>>,
    /// The bit that each instruction sets.
    sets: FxHashMap<InstId, usize>,
}

impl Claims {
    fn add(&mut self, inst: InstId, claim: Claim) {
        let (Claim::Made(root, _) | Claim::Checked(root, _)) = claim;
        let next = self.bits.len() + 1;
        let bit = *self.bits.entry(claim.clone()).or_insert(next);
        if bit == next {
            self.by_root.entry(root).or_default().push((bit, claim));
        }
        self.sets.insert(inst, bit);
    }

    fn of_root(&self, root: Value) -> &[(usize, Claim)] {
        self.by_root.get(&root).map_or(&[], Vec::as_slice)
    }
}

fn slot_size(module: &Module, body: &Body, slot: Value) -> Option<i64> {
    let inst = slot.as_inst().filter(|&inst| inst < body.terminator(attrium::ir::BlockId::ENTRY))?;
    let Op::Alloca { allocated, .. } = body[inst].op else { return None };
    let count = module.pools.as_unsigned(body.operands(inst)[0])?;
    module.layout.alloc_size(&module.pools, allocated)?.checked_mul(count)?.try_into().ok()
}

/// The bytes that a call of the sanitizer's allocator returns. An access through null faults, and is reported so.
fn allocated_size(module: &Module, call: &Call<'_>) -> Option<i64> {
    let size = |position: usize| module.pools.as_signed(*call.args.get(position)?).filter(|&size| size >= 0);
    match module.name(call.callee.as_global().filter(|&id| module[id].is_declaration())?) {
        b"malloc" | b"_Znwm" | b"_Znam" | b"_Znwj" | b"_Znaj" => size(0),
        b"calloc" => size(0)?.checked_mul(size(1)?),
        _ => None,
    }
}

impl Survey<'_> {
    fn variable_size(&self, root: Value) -> Option<i64> {
        let (module, id) = (self.module, root.as_global().filter(|_| self.trusts_sizes)?);
        // AddressSanitizer poisons a variable with a constructor until that has run.
        let variable =
            module[id].variable().filter(|variable| !variable.sanitizer.contains(Sanitizer::DYNINIT))?;
        let is_known = variable.initializer.is_some()
            && module.has_exact_definition(id)
            && module[id].thread_local == ThreadLocal::No;
        module.layout.alloc_size(&module.pools, module[id].value_type).filter(|_| is_known)?.try_into().ok()
    }

    fn claims(&self, id: GlobalId, body: &Body) -> Claims {
        let (module, mut claims) = (self.module, Claims::default());
        let pins = self.may_pin
            && is_checked_by(module, id, AttrKind::SanitizeAddress)
            && !of_function(module, id).has(AttrKind::OptimizeNone);
        let mut bounded = Vec::new();
        for inst in body.insts() {
            let made = match body.call(inst) {
                Some(call) if calls_intrinsic(module, body, inst, "llvm.lifetime.start") => {
                    bounded.extend(call.args.last());
                    call.args.last().and_then(|&slot| Some((slot, slot_size(module, body, slot)?)))
                }
                Some(call) => allocated_size(module, &call).map(|size| (inst.into(), size)),
                None => slot_size(module, body, inst.into()).map(|size| (inst.into(), size)),
            };
            if let Some((root, size)) = made.filter(|_| self.trusts_sizes) {
                claims.add(inst, Claim::Made(root, size));
            } else if let Some((pointer, size @ ..=MAX_CHECKED)) =
                checked_access(module, body, inst).filter(|_| pins)
            {
                let [near, far] = Pointer::of(module, body, pointer);
                // A slot of its own is better left in registers.
                if !far.0.as_inst().is_some_and(|root| matches!(body[root].op, Op::Alloca { .. })) {
                    claims.add(inst, Claim::Checked(near.0, near.bytes(size)));
                }
            }
        }
        bounded
            .iter()
            .filter_map(|slot: &Value| slot.as_inst())
            .for_each(|slot| _ = claims.sets.remove(&slot));
        claims
    }

    pub fn summary(&self, id: GlobalId, body: &Body) -> Summary {
        let (module, cfg) = (self.module, Cfg::new(body));
        let mut claims = self.claims(id, body);
        let comes_back = body.calls().any(|(_, call)| module.returns_twice(&call))
            || of_function(module, id).has(AttrKind::PresplitCoroutine);
        if comes_back || claims.bits.len() * body.block_count() > MAX_WORK {
            claims = Claims::default();
        }
        let (count, is_slot) = (claims.bits.len() + 1, |root| slot_size(module, body, root).is_some());
        let bits_of = |is_wanted: &dyn Fn(&Claim) -> bool| {
            let mut bits = FixedBitSet::with_capacity(count);
            bits.extend(claims.bits.iter().filter(|entry| is_wanted(entry.0)).map(|entry| *entry.1));
            bits
        };
        let slots = bits_of(&|claim| matches!(*claim, Claim::Made(root, _) if is_slot(root)));
        // Neither a parameter nor a global points into this frame.
        let maybe_in_frame =
            bits_of(&|claim| matches!(claim, Claim::Checked(root, _) if root.as_inst().is_some()));
        let is_loud: Vec<bool> = body.insts().map(|inst| !self.quiet.holds(module, body, inst)).collect();
        let transfer = |inst: InstId, state: &mut FixedBitSet| {
            match body.call(inst) {
                Some(call)
                    if ["llvm.lifetime.end", "llvm.stackrestore"]
                        .iter()
                        .any(|name| calls_intrinsic(module, body, inst, name)) =>
                {
                    state.difference_with(&maybe_in_frame);
                    match call.args.last().filter(|&&slot| is_slot(slot)) {
                        Some(&slot) => claims.of_root(slot).iter().for_each(|entry| state.remove(entry.0)),
                        None => state.difference_with(&slots),
                    }
                }
                _ if is_loud[inst.index()] => state.intersect_with(&slots),
                _ => {}
            }
            claims.sets.get(&inst).into_iter().for_each(|&bit| state.insert(bit));
        };

        let mut entering: Vec<Option<FixedBitSet>> = vec![None; body.block_count()];
        entering[0].insert(FixedBitSet::with_capacity(count)).set(FRESH, !comes_back);
        let mut has_shrunk = true;
        while std::mem::take(&mut has_shrunk) {
            for &block in cfg.reverse_postorder() {
                let Some(mut state) = entering[block.index()].clone() else { continue };
                body.block_insts(block).for_each(|inst| transfer(inst, &mut state));
                for &next in cfg.successors(block) {
                    let known = entering[next.index()].get_or_insert_with(|| state.clone());
                    has_shrunk |= !known.is_subset(&state) && cfg.is_retreating(block, next);
                    known.intersect_with(&state);
                }
            }
        }

        let describe = |value: Value, state: &FixedBitSet| {
            let pointers @ [near, far] = Pointer::of(module, body, value);
            let holding = |root| {
                claims.of_root(root).iter().filter(|entry| state.contains(entry.0)).map(|entry| &entry.1)
            };
            let made = holding(far.0)
                .find_map(|claim| if let Claim::Made(_, size) = *claim { Some(size) } else { None });
            let now: Spans = made.or(self.variable_size(far.0)).map(|size| 0..size).into_iter().collect();
            let lasting = if is_slot(far.0) || far.0.is_constant() { now.clone() } else { Spans::default() };
            let checked = holding(near.0).filter_map(|claim| {
                if let Claim::Checked(_, bytes) = claim { Some(bytes.clone()) } else { None }
            });
            let (unchecked, checked) =
                (Known { lasting, now }.seen_from(far.1), checked.collect::<Spans>().seen_from(near.1));
            Use { pointers, unchecked, checked, is_fresh: state.contains(FRESH) }
        };
        let (mut summary, is_checked) =
            (Summary::default(), is_checked_by(module, id, AttrKind::SanitizeAddress));
        for &block in cfg.reverse_postorder() {
            let Some(mut state) = entering[block.index()].take() else { continue };
            for inst in body.block_insts(block) {
                if let Some((pointer, size)) = checked_access(module, body, inst).filter(|_| is_checked) {
                    summary.accesses.push((inst, size, describe(pointer, &state)));
                } else if let Some((call, callee)) =
                    body.call(inst).and_then(|call| Some((call, call.callee.as_global()?)))
                {
                    let pointers = call
                        .args
                        .iter()
                        .enumerate()
                        .filter(|entry| module.type_of(body, *entry.1) == TypeId::PTR);
                    let followed = pointers.filter(|_| self.callers.is_private(callee));
                    summary
                        .arguments
                        .extend(followed.map(|(at, &value)| (callee, at, describe(value, &state))));
                }
                transfer(inst, &mut state);
            }
        }
        summary
    }
}
