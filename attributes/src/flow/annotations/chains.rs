//! Puts annotation calls whose results were dropped back into the flow of their values.
//!
//! If one call on a field is dropped, all the calls on that field are chained: each takes the result of the last
//! one that dominates it, and so does every use of the field. The calls return their operands, so nothing changes
//! at run time. Only operands change, so every id stays.

use attrium_ir::cfg::{Adjacency, Cfg, Dominators};
use attrium_ir::{
    BlockId, Body, CastOp, ConstantKind, EntityRef, GlobalId, InstId, Module, Op, Type, TypeId, Value,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sources::{annotation_args, has_annotations};

/// A value, or an address as a base and an offset, however it is spelled.
type Field = (Value, i64);

/// Repairs every chain of annotations in a module, and returns the number of functions that changed.
pub fn repair_chains(module: &mut Module) -> usize {
    if !has_annotations(module) {
        return 0;
    }
    let bodies: Vec<(GlobalId, &Body)> = module.definitions().collect();
    let changed: Vec<_> =
        bodies.par_iter().filter_map(|&(id, body)| Some((id, repaired(module, body)?))).collect();
    let count = changed.len();
    for (id, body) in changed {
        module.globals[id].function_mut().expect("it has a body").body = Some(Box::new(body));
    }
    count
}

/// The calls on one field.
#[derive(Default)]
struct Chain {
    /// The type of the field, if an address of it tells.
    ty: Option<TypeId>,
    /// The calls that may dominate the code that is being visited, the nearest last.
    calls: Vec<(BlockId, InstId)>,
}

struct Repair<'a> {
    module: &'a Module,
    body: &'a Body,
    fields: FxHashMap<Value, Field>,
    /// The operands and results of the calls.
    annotated: FxHashSet<Value>,
    chains: FxHashMap<Field, Chain>,
}

/// The body with its chains repaired, if that changes it.
pub(super) fn repaired(module: &Module, body: &Body) -> Option<Body> {
    let operand =
        |inst: InstId| Some(annotation_args(module, body, inst)?[0]).filter(|_| is_link(body, inst));
    let calls: Vec<(InstId, Value)> = body.insts().filter_map(|inst| Some((inst, operand(inst)?))).collect();
    let used: FxHashSet<Value> = calls.first().map(|_| body.all_operands().iter().copied().collect())?;
    let is_dropped = |&&(call, operand): &&(InstId, Value)| {
        !used.contains(&call.into()) && (!operand.is_constant() || module.pools.is_pointer(body[call].ty))
    };
    calls.iter().find(is_dropped)?;

    let cfg = Cfg::new(body);
    let annotated = calls.iter().flat_map(|&(call, operand)| [call.into(), operand]).collect();
    let mut repair =
        Repair { module, body, fields: FxHashMap::default(), annotated, chains: FxHashMap::default() };
    for inst in cfg.reverse_postorder().iter().flat_map(|&block| body.block_insts(block)) {
        let field = operand(inst).map(|operand| repair.field(operand)).or_else(|| repair.derive(inst.into()));
        repair.fields.extend(field.map(|field| (inst.into(), field)));
    }
    for &(_, operand) in calls.iter().filter(is_dropped) {
        let (field, ty) = (repair.field(operand), repair.member_type(operand));
        let chain = repair.chains.entry(field).or_default();
        chain.ty = chain.ty.or(ty);
    }
    let new = repair.relink(&cfg, |inst| operand(inst).is_some());
    (new.all_operands() != body.all_operands()).then_some(new)
}

fn is_link(body: &Body, inst: InstId) -> bool {
    matches!(body[inst].op, Op::Call(_)) && body[inst].ty != TypeId::VOID
}

impl Repair<'_> {
    /// Recurses only as deep as the readers let constants nest.
    fn field(&self, value: Value) -> Field {
        let known = if value.is_constant() { self.derive(value) } else { self.fields.get(&value).copied() };
        known.unwrap_or((value, 0))
    }

    fn derive(&self, value: Value) -> Option<Field> {
        let (op, operands) = self.module.operation(Some(self.body), value)?;
        self.module.pools.address_space(self.module.type_of(self.body, value))?;
        let added = match op {
            Op::Cast(CastOp::BitCast) => 0,
            Op::Gep(source) => self.module.gep_offset(source, &operands[1..])?,
            _ => return None,
        };
        let (base, offset) = self.field(operands[0]);
        Some((base, offset.wrapping_add(added)))
    }

    /// The type of the member whose address `value` is, if it is spelled as such.
    fn member_type(&self, value: Value) -> Option<TypeId> {
        match self.module.operation(Some(self.body), value)? {
            (Op::Gep(source), [_, indices @ ..]) if indices.len() > 1 => {
                self.module.gep_element(source, indices)
            }
            _ => None,
        }
    }

    /// Whether this operand is a use of the field, and of that field only. A struct has the address of its first.
    fn uses_field(&self, inst: InstId, index: usize, field_type: Option<TypeId>) -> bool {
        let (module, pools, body) = (self.module, &self.module.pools, self.body);
        let (value, operands) = (body.operands(inst)[index], body.operands(inst));
        let is_member = field_type.is_some() && self.member_type(value) == field_type;
        let is_named = is_member || self.annotated.contains(&value);
        if !pools.is_pointer(module.type_of(body, value)) {
            return is_named;
        }
        if let Some(access) =
            module.memory_access(body, inst).filter(|_| body[inst].defined_operand() == Some(index))
        {
            let is_whole =
                pools.struct_body(access.ty).is_some() || matches!(pools.ty(access.ty), Type::Array { .. });
            return is_member || !is_whole || Some(access.ty) == field_type;
        }
        match (body[inst].op, body.call(inst)) {
            (Op::Gep(source), _) => {
                let is_indexed = pools.struct_body(source).is_none()
                    && module.gep_offset(source, &operands[1..]).is_none();
                is_member || is_named && is_indexed
            }
            (_, Some(call)) if (1..=call.args.len()).contains(&index) => {
                // Assembly and most intrinsics may need the very global or slot.
                let name = call.callee.as_global().map_or(&[][..], |callee| module.name(callee));
                match pools.constant_kind(call.callee) {
                    Some(ConstantKind::InlineAsm(_)) => false,
                    _ if annotation_args(module, body, inst).is_some() => index == 1 && is_link(body, inst),
                    _ if name.starts_with(b"llvm.") => is_member && name.starts_with(b"llvm.mem"),
                    _ => {
                        is_named
                            && value.as_inst().is_none_or(|slot| {
                                !matches!(body[slot].op, Op::Alloca { .. }) || body[slot].flags.is_empty()
                            })
                    }
                }
            }
            (_, Some(_)) | (Op::LandingPad { .. } | Op::CatchPad | Op::CleanupPad, _) => false,
            _ => is_named,
        }
    }

    /// Walks down the dominator tree. A phi uses its operands at the ends of the blocks that they come from.
    fn relink(mut self, cfg: &Cfg, is_call: impl Fn(InstId) -> bool) -> Body {
        let (body, dominators) = (self.body, Dominators::new(cfg));
        let incoming = body.blocks().flat_map(|block| body.phis(block)).flat_map(|phi| {
            body.incoming(phi).enumerate().map(move |(pair, (_, from))| (from.as_u32(), (phi, 2 * pair)))
        });
        let incoming = Adjacency::new(body.block_count(), &incoming.collect::<Vec<_>>());
        let mut order = cfg.reverse_postorder().to_vec();
        order.sort_unstable_by_key(|&block| dominators.span(block).start);

        let mut new = body.clone();
        for block in order {
            let own = body.block_insts(block).filter(|&inst| body[inst].op != Op::Phi);
            let uses = own.flat_map(|inst| (0..body.operands(inst).len()).map(move |index| (inst, index)));
            for (inst, index) in uses.chain(incoming.get(block.index()).iter().copied()) {
                let field = self.field(body.operands(inst)[index]);
                let Some(chain) = self.chains.get_mut(&field) else { continue };
                while chain.calls.pop_if(|call| !dominators.dominates(call.0, block)).is_some() {}
                let (last, ty) =
                    (chain.calls.last().map(|call| call.1).filter(|&last| last != inst), chain.ty);
                chain.calls.extend((index == 1 && is_call(inst)).then_some((block, inst)));
                if let Some(last) = last.filter(|_| self.uses_field(inst, index, ty)) {
                    new.operands_mut(inst)[index] = last.into();
                }
            }
        }
        new
    }
}
