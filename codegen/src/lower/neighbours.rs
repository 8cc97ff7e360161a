//! Joins the loads, and the stores, of neighbouring memory within a block.
//!
//! A run of loads is made where its first stands, and a run of stores where its last does. So nothing between them may
//! touch what is moved past it.

use std::iter::zip;

use attrium_attributes::uniformity::source_name;
use attrium_ir::attributes::MemoryEffects;
use attrium_ir::{
    AtomicOrdering, AttrKind, BinaryOp, BlockId, CastOp, Flags, InstId, Op, TypeId, Value,
    function_attributes,
};
use rustc_hash::FxHashMap;

use super::pointer::MAX_TRACE;
use super::values::{element, scalars};
use super::{CONSTANT, Lowering, Parts};
use crate::error::Result;
use crate::mir::{Src, Ty};

/// The most groups that are kept open, and the most accesses in one.
const MAX_OPEN: usize = 32;
const MAX_MEMBERS: usize = 64;

/// A value, whether it is extended by its sign, and its factor.
type Term = (Value, bool, i64);

/// An address as a sum, but for its constant.
#[derive(Clone, PartialEq)]
struct Base {
    pointer: Value,
    terms: Vec<Term>,
}

/// A load or a store, or a call of `vload` or `vstore`.
#[derive(Clone, Copy)]
struct Access {
    pointer: Value,
    /// For a built-in, how many vectors after the pointer it starts.
    index: Option<Value>,
    stored: Option<Value>,
}

#[derive(Clone, Copy)]
struct Member {
    inst: InstId,
    access: Access,
    offset: i64,
    ty: Ty,
    count: usize,
    align: u64,
}

impl Member {
    fn end(self) -> i64 {
        self.offset + self.count as i64 * i64::from(self.ty.bytes())
    }

    fn overlaps(self, other: Self) -> bool {
        self.offset < other.end() && other.offset < self.end()
    }
}

/// Accesses of one kind that differ only in their constants, and between which nothing stands in the way.
struct Group {
    base: Base,
    is_store: bool,
    members: Vec<Member>,
    /// For loads: the stores to the same base since the first.
    written: Vec<Member>,
}

/// Accesses that follow each other in memory.
pub(super) struct Run(Vec<Member>);

#[derive(Default)]
pub(super) struct Runs {
    runs: Vec<Run>,
    indices: FxHashMap<InstId, usize>,
}

impl Runs {
    pub fn of(&self, inst: InstId) -> Option<&Run> {
        self.indices.get(&inst).map(|&index| &self.runs[index])
    }

    fn close(&mut self, open: &mut Vec<Group>, ends: impl Fn(&Group) -> bool) {
        for mut group in open.extract_if(.., |group| ends(group)) {
            group.members.sort_by_key(|member| member.offset);
            let follows =
                |low: &Member, high: &Member| low.end() == high.offset && low.ty.bytes() == high.ty.bytes();
            for run in group.members.chunk_by(follows).filter(|run| run.len() > 1) {
                self.indices.extend(run.iter().map(|member| (member.inst, self.runs.len())));
                self.runs.push(Run(run.into()));
            }
        }
    }
}

impl Lowering<'_, '_> {
    /// Adds `factor` times an index to the terms, and returns its constant part. Below an extension, nothing may wrap.
    fn split_index(&self, (value, is_signed, factor): Term, depth: usize, terms: &mut Vec<Term>) -> i64 {
        let pools = &self.cx.module.pools;
        let number = |value| {
            if is_signed {
                pools.as_signed(value)
            } else {
                pools.as_unsigned(value).map(|number| number as i64)
            }
        };
        if let Some(number) = number(value) {
            return number.wrapping_mul(factor);
        }
        let bits = pools.int_bits(self.type_of(value)).unwrap_or(0);
        if let Some(inst) = value.as_inst().filter(|_| depth > 0) {
            let (this, operands) = (self.body[inst], self.body.operands(inst));
            let is_exact = bits == 64
                || this.flags.contains(if is_signed { Flags::NSW } else { Flags::NUW })
                || self.cannot_wrap(inst);
            let mut split = |at: usize, is_signed, factor| {
                self.split_index((operands[at], is_signed, factor), depth - 1, terms)
            };
            let by = operands.get(1).copied().and_then(number);
            match (this.op, by) {
                (Op::Binary(BinaryOp::Add), _) if is_exact => {
                    return split(0, is_signed, factor).wrapping_add(split(1, is_signed, factor));
                }
                (Op::Binary(BinaryOp::Or), Some(by)) if this.flags.contains(Flags::DISJOINT) => {
                    return split(0, is_signed, factor).wrapping_add(by.wrapping_mul(factor));
                }
                (Op::Binary(BinaryOp::Mul), Some(by)) if is_exact => {
                    return split(0, is_signed, factor.wrapping_mul(by));
                }
                (Op::Binary(BinaryOp::Shl), Some(by @ 0..31)) if is_exact => {
                    return split(0, is_signed, factor << by);
                }
                (Op::Cast(CastOp::SExt), _) if is_signed => return split(0, true, factor),
                (Op::Cast(CastOp::ZExt), _) => return split(0, this.flags.contains(Flags::NNEG), factor),
                _ => {}
            }
        }
        terms.push((value, is_signed, factor));
        0
    }

    fn split_address(&self, Access { mut pointer, index, .. }: Access, size: i64) -> Option<(Base, i64)> {
        let mut terms = Vec::new();
        let mut offset = index.map_or(0, |index| self.split_index((index, true, size), 4, &mut terms));
        for _ in 0..MAX_TRACE {
            let Some((inst, Op::Gep(source))) = pointer.as_inst().map(|inst| (inst, self.body[inst].op))
            else {
                break;
            };
            let operands = self.body.operands(inst);
            let sum = self.cx.module.gep_sum(source, &operands[1..])?;
            offset = offset.wrapping_add(sum.constant);
            for (index, stride) in sum.terms {
                offset = offset.wrapping_add(self.split_index((index, true, stride), 4, &mut terms));
            }
            pointer = operands[0];
        }
        if let Some((id, start)) = crate::globals::address(self.cx.module, pointer) {
            (pointer, offset) = (id.into(), offset.wrapping_add(start as i64));
        }
        terms.sort_by_key(|term| (term.0.as_inst(), term.1, term.2));
        i32::try_from(offset).is_ok().then_some((Base { pointer, terms }, offset))
    }

    /// Whether two values are computed alike. LLVM keeps each call of a work-item function, as they are `convergent`.
    fn are_equal(&self, values: [Value; 2], depth: usize) -> bool {
        let [Some(one), Some(other)] = values.map(Value::as_inst) else { return values[0] == values[1] };
        let (module, operands) = (self.cx.module, [one, other].map(|inst| self.body.operands(inst)));
        let is_pure = || match self.body[one].op {
            Op::Binary(_) | Op::Cast(_) => self.body[one].op == self.body[other].op,
            Op::Call(_)
                if let (Op::Call(_), Some(id)) = (self.body[other].op, operands[0][0].as_global()) =>
            {
                module[id].is_declaration() && source_name(module.name(id)).0.starts_with("get_")
            }
            _ => false,
        };
        one == other
            || depth > 0
                && self.body[one].ty == self.body[other].ty
                && is_pure()
                && operands[0].len() == operands[1].len()
                && zip(operands[0], operands[1]).all(|(&one, &other)| self.are_equal([one, other], depth - 1))
    }

    fn is_same_base(&self, one: &Base, other: &Base) -> bool {
        let is_same_term = |(one, other): (&Term, &Term)| {
            (one.1, one.2) == (other.1, other.2) && self.are_equal([one.0, other.0], 4)
        };
        (one.pointer, one.terms.len()) == (other.pointer, other.terms.len())
            && zip(&one.terms, &other.terms).all(is_same_term)
    }

    /// Whether a store by one base may change what is accessed by another.
    fn may_alias(&self, bases: [&Base; 2]) -> bool {
        let (module, pools) = (self.cx.module, &self.cx.module.pools);
        let through = attrium_ir::Through::CASTS | attrium_ir::Through::OFFSETS;
        let roots = bases.map(|base| module.pointer_base(Some(self.body), base.pointer, through));
        let spaces = roots.map(|root| pools.address_space(self.type_of(root)).unwrap_or(4));
        let is_constant = |root: &Value| {
            root.as_global().and_then(|id| module[id].variable()).is_some_and(|variable| variable.constant)
        };
        if roots.iter().any(is_constant)
            || spaces.contains(&CONSTANT)
            || spaces[0] != spaces[1] && spaces.iter().all(|&space| space < 4)
        {
            return false;
        }
        let attributes = module[self.id].function().map(|function| pools.attr_list(function.attributes));
        let position = |root: Value| {
            if let attrium_ir::ValueKind::Arg(position) = root.kind() {
                Some(position as usize)
            } else {
                None
            }
        };
        let is_own = |root: Value| match root.as_inst() {
            Some(inst) => matches!(self.body[inst].op, Op::Alloca { .. }),
            None => position(root)
                .zip(attributes)
                .is_some_and(|(at, list)| pools.attr_set(list.param(at)).has(AttrKind::NoAlias)),
        };
        let is_variable = |root: Value| root.as_global().is_some_and(|id| module[id].variable().is_some());
        let is_source = |root: Value| is_own(root) || is_variable(root) || position(root).is_some();
        let are_apart = roots.into_iter().all(is_variable)
            || roots.into_iter().any(is_own) && roots.into_iter().all(is_source);
        roots[0] == roots[1] || !are_apart
    }

    /// For a call of `vloadN` or `vstoreN`, what it accesses.
    fn vector_access(&self, inst: InstId) -> Option<Access> {
        let (module, call) = (self.cx.module, self.body.call(inst)?);
        let callee = call.callee.as_global().filter(|&id| module[id].is_declaration())?;
        let stem =
            source_name(module.name(callee)).0.trim_end_matches(|letter: char| letter.is_ascii_digit());
        let (stored, index, pointer) = match (stem, call.args) {
            ("vload", &[index, pointer]) => (None, index, pointer),
            ("vstore", &[value, index, pointer]) if self.body[inst].ty == TypeId::VOID => {
                (Some(value), index, pointer)
            }
            _ => return None,
        };
        let is_typed = self.type_of(index) == TypeId::I64 && module.pools.is_pointer(self.type_of(pointer));
        is_typed.then_some(Access { pointer, index: Some(index), stored })
    }

    /// A plain access to one scalar or vector in memory.
    fn member(&self, inst: InstId) -> Option<(Base, Member)> {
        let (this, operands, module) = (self.body[inst], self.body.operands(inst), self.cx.module);
        let (access, align) = match this.op {
            Op::Load(plain) | Op::Store(plain) => {
                let (&pointer, stored) = operands.split_last()?;
                let is_plain =
                    plain.ordering == AtomicOrdering::NotAtomic && !this.flags.contains(Flags::VOLATILE);
                let access = Access { pointer, index: None, stored: stored.first().copied() };
                (is_plain.then_some(access)?, Some(plain.align.bytes()))
            }
            _ => (self.vector_access(inst)?, None),
        };
        let ty = access.stored.map_or(this.ty, |value| self.type_of(value));
        let scalar = element(module, ty).ok().filter(|scalar| scalar.bits == 8 * scalar.ty.bytes())?;
        let (ty, count) = (scalar.ty, scalars(module, ty).ok()?.len());
        let size = count as u64 * u64::from(ty.bytes());
        // Two vectors of three would still take two messages, and moves besides.
        (count != 3 || access.index.is_none()).then_some(())?;
        let (base, offset) =
            self.split_address(access, size as i64).filter(|_| !self.is_payload(inst.into()))?;
        let align = align.unwrap_or_else(|| self.vector_alignment(inst, size, ty.bytes()));
        Some((base, Member { inst, access, offset, ty, count, align }))
    }

    /// Whether any access can move past an instruction.
    fn is_transparent(&self, inst: InstId) -> bool {
        let (module, operands) = (self.cx.module, self.body.operands(inst));
        let is_in_registers = |pointer: Value| self.stays_in_registers(pointer);
        let moves_data = |callee: Value| {
            let name = callee
                .as_global()
                .filter(|&id| module[id].is_declaration())
                .map(|id| source_name(module.name(id)).0);
            name.is_some_and(|name| ["vload", "vstore", "llvm.mem"].iter().any(|stem| name.starts_with(stem)))
        };
        let mut pointers =
            operands.iter().skip(1).filter(|&&operand| module.pools.is_pointer(self.type_of(operand)));
        match self.body[inst].op {
            Op::Load(_) => is_in_registers(operands[0]),
            Op::Store(_) => is_in_registers(operands[1]),
            Op::Call(_) if moves_data(operands[0]) => pointers.all(|&pointer| is_in_registers(pointer)),
            Op::Call(_) => operands[0].as_global().zip(self.body.call(inst)).is_some_and(|(id, call)| {
                let lists = module[id]
                    .function()
                    .map(|function| function.attributes)
                    .into_iter()
                    .chain([call.info.attributes]);
                let mut memories = lists.map(|list| module.pools.function_attrs(list).memory());
                module.name(id).starts_with(b"llvm.lifetime.")
                    || memories.any(|memory| memory == MemoryEffects::NONE)
                        && function_attributes(module, id).has(AttrKind::WillReturn)
            }),
            Op::Fence(..) | Op::CmpXchg(..) | Op::AtomicRmw(..) | Op::VaArg => false,
            _ => true,
        }
    }

    pub(super) fn runs_of_neighbours(&self, block: BlockId) -> Runs {
        let (mut runs, mut open) = (Runs::default(), Vec::<Group>::new());
        for inst in self.body.block_insts(block).filter(|&inst| !self.is_transparent(inst)) {
            let Some((base, member)) = self.member(inst).filter(|_| open.len() < MAX_OPEN) else {
                runs.close(&mut open, |_| true);
                continue;
            };
            let is_store = member.access.stored.is_some();
            let known = open.iter().map(|group| &group.base).find(|known| self.is_same_base(known, &base));
            let base = known.cloned().unwrap_or(base);
            runs.close(&mut open, |group| match group.base == base {
                _ if group.members.len() + group.written.len() >= MAX_MEMBERS => true,
                true if group.is_store => group.members.iter().any(|other| other.overlaps(member)),
                true => !is_store && group.written.iter().any(|other| other.overlaps(member)),
                false => (is_store || group.is_store) && self.may_alias([&group.base, &base]),
            });
            let mut is_taken = false;
            for group in open.iter_mut().filter(|group| group.base == base) {
                is_taken |= group.is_store == is_store;
                match (group.is_store, is_store) {
                    (false, true) => group.written.push(member),
                    (true, false) => {}
                    _ => group.members.push(member),
                }
            }
            open.extend((!is_taken).then(|| Group {
                base,
                is_store,
                members: vec![member],
                written: Vec::new(),
            }));
        }
        runs.close(&mut open, |_| true);
        runs
    }

    /// Lowers one access of a run: all of them if it is the first load or the last store, and else nothing.
    pub(super) fn access_run(&mut self, inst: InstId, Run(members): &Run) -> Result<()> {
        let (is_store, insts) =
            (self.body[inst].ty == TypeId::VOID, members.iter().map(|member| member.inst));
        let place = if is_store { insts.max() } else { insts.min() };
        let Some(own) = members.iter().find(|member| member.inst == inst && place == Some(inst)) else {
            return Ok(());
        };
        // Only the first load's address is sure to be known there.
        let (lowest, ty) = (members[0], members[0].ty);
        let anchor = if is_store { lowest } else { *own };
        let mut pointer = match anchor.access.index {
            Some(index) => self.vector_at(anchor.access.pointer, index, anchor.count, ty.bytes())?,
            None => self.pointer(anchor.access.pointer, 1)?,
        };
        pointer.address = self.b.add(pointer.address, Src::int(lowest.offset - anchor.offset, Ty::Q));
        // The alignment of each access implies one for the start of the run.
        let implied =
            |member: &Member| member.align.min(1 << (member.offset - lowest.offset).trailing_zeros().min(32));
        pointer.align = members.iter().map(implied).max().unwrap_or(1);
        if is_store {
            let values =
                members.iter().filter_map(|member| member.access.stored).map(|value| self.operand(value));
            let parts: Parts = values.collect::<Result<Vec<_>>>()?.concat();
            return self.b.store_run(pointer, &parts);
        }
        let mut parts =
            self.b.load_run(pointer, ty, members.iter().map(|member| member.count).sum())?.into_iter();
        members.iter().try_for_each(|member| {
            self.define(
                member.inst.into(),
                parts.by_ref().take(member.count).map(|part| part.cast(member.ty)).collect(),
            )
        })
    }
}
