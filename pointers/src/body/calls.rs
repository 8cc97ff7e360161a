//! The constraints of a call: to a body, through a pointer, or to code outside.

use attrium_ir::{
    AttrKind, AttrSet, Call, ConstantKind, EntityRef, GlobalId, InstId, MdKind, MdRef, TailKind, TypeId,
    Value,
};
use attrium_program::models::Flow;
use attrium_program::parameter_attributes;
use smallvec::SmallVec;

use super::{Translator, leaves_poison};
use crate::builder::Builder;
use crate::constraint::{Base, Exchange, Site, Word, Words};
use crate::external::{Argument, ExternalCall, Promises};
use crate::notes::{Fill, Role};
use crate::span::Region;

/// The bundles that say nothing of what a call does with its arguments.
const INERT_BUNDLES: [&[u8]; 3] = [b"funclet", b"kcfi", b"convergencectrl"];

const DEAD: [AttrKind; 2] = [AttrKind::DeadOnReturn, AttrKind::DeadOnUnwind];

/// The longest `!callees` that is used, since each call pays for its own list.
const MAX_LISTED_CALLEES: usize = 256;

impl Translator<'_, '_> {
    pub fn call(&mut self, inst: InstId, call: &Call<'_>) -> Words {
        let module = self.module;
        let ty = self.body[inst].ty;
        let intrinsic = self.program.intrinsic(call.callee);
        if let Some(intrinsic) = intrinsic
            && let Some(result) = self.intrinsic(intrinsic, inst, call, ty)
        {
            return result;
        }
        call.bundle_operands.iter().for_each(|&operand| self.escape(operand));
        for (position, &set) in module.pools.attr_list(call.info.attributes).params.iter().enumerate() {
            if position < call.args.len() {
                self.note_attributes(call, position, module.pools.attr_set(set));
            }
        }
        if self.b.kept_calls.is_some() && intrinsic.is_none() {
            return self.keep_call(inst, call);
        }
        let callee = match module.pools.constant_kind(call.callee) {
            Some(ConstantKind::InlineAsm(_)) => Word::UNKNOWN,
            _ => self.listed_callees(inst, call).unwrap_or_else(|| self.pointer(call.callee)),
        };
        let is_opaque = call.bundles().any(|(tag, _)| !INERT_BUNDLES.contains(&module.pools.bytes(tag)));
        let is_blind = callee.base == Base::Unknown && call.callee.is_constant();
        if is_opaque || is_blind {
            call.args.iter().for_each(|&arg| self.escape(arg));
        }
        let (site, count) = ((self.function, call.id), self.program.word_count(ty));
        let result = match callee.base {
            _ if is_blind => return self.b.unknown(ty),
            Base::Function(target) => {
                let fits = module[target].value_type == call.info.function_type;
                // A view has the function in the place of a pointer that was only kept in a stack slot.
                let is_named = self.view.is_none_or(|view| view.site(call.id).callee.is_some());
                if call.callee != target.into() || !fits || !is_named {
                    self.b.query(site, callee, None);
                }
                match self.program.summaries[target.index()].get().filter(|_| is_named) {
                    _ if !self.program.interface(target).is_some_and(|it| it.exact) => {
                        self.external_call(call, target, ty)
                    }
                    _ if fits && target == self.function && self.b.recursion.is_some() => {
                        let args: Vec<Word> = call.args.iter().flat_map(|&arg| self.words(arg)).collect();
                        let Builder { recursion: Some(recursion), out, .. } = self.b else {
                            unreachable!("it is there")
                        };
                        recursion.params.iter().zip(args).for_each(|(&param, arg)| out.copy(param, arg));
                        recursion.results.clone()
                    }
                    Some(summary) if fits => {
                        let args: SmallVec<[Word; 8]> =
                            call.args.iter().flat_map(|&arg| self.words(arg)).collect();
                        self.b.instantiate(summary, &args)
                    }
                    _ => {
                        let exchange = self.exchange(call, ty);
                        self.program.bind(&exchange, target, self.b.out);
                        exchange.result.run(count).map(Word::from).collect()
                    }
                }
            }
            _ => {
                let (callee, exchange) = (self.b.query(site, callee, None), self.exchange(call, ty));
                let result = exchange.result.run(count).map(Word::from).collect();
                self.b.out.sites.push(Site { callee, exchange, cause: self.b.out.cause });
                result
            }
        };
        if is_opaque {
            self.b.out.escape_all(&result);
            return self.b.unknown(ty);
        }
        result
    }

    /// Notes what the call's own attributes of an argument say that it leaves in memory.
    fn note_attributes(&mut self, call: &Call<'_>, position: usize, set: &AttrSet) {
        let module = self.module;
        // A body that says as much itself has noted it.
        let is_noted = || {
            let exact = |&id: &GlobalId| self.program.interface(id).is_some_and(|interface| interface.exact);
            let theirs =
                call.callee.as_global().filter(exact).map(|id| parameter_attributes(module, id, position));
            theirs.is_some_and(|theirs| DEAD.iter().all(|&kind| theirs.has(kind) || !set.has(kind)))
        };
        let poisons = leaves_poison(set, true) && !is_noted();
        if poisons || set.has(AttrKind::Initializes) {
            let pointer = self.pointer(call.args[position]);
            self.note_initializes(pointer, set);
            if poisons {
                self.b.touch(pointer, Region::ALL, Role::Fill(Fill::Poison));
            }
        }
    }

    /// The functions in the `!callees` of an indirect call.
    pub fn listed_callees(&mut self, inst: InstId, call: &Call<'_>) -> Option<Word> {
        let list = self.module.metadata.tuple(self.body.attachment(inst, MdKind::CALLEES)?)?;
        if call.callee.is_constant() || list.is_empty() || list.len() > MAX_LISTED_CALLEES {
            return None;
        }
        let function = |entry: &MdRef| self.module.direct_callee(entry.as_constant()?);
        let functions: Vec<GlobalId> = list.iter().map(function).collect::<Option<_>>()?;
        let node = self.b.nodes(1);
        functions.into_iter().for_each(|function| self.b.out.copy(node, Base::Function(function).into()));
        Some(node.into())
    }

    fn argument(&mut self, value: Value) -> Argument {
        Argument {
            ty: self.type_of(value),
            words: self.words(value),
            constant: self.module.pools.as_unsigned(value),
        }
    }

    fn exchange(&mut self, call: &Call<'_>, result: TypeId) -> Exchange {
        let pools = &self.module.pools;
        let signature = pools.function_type(call.info.function_type);
        let fixed = signature.map_or(0, |signature| signature.params.len());
        let mut args: SmallVec<[Option<Value>; 8]> = call.args.iter().copied().map(Some).collect();
        for (position, arg) in args.iter_mut().enumerate().skip(fixed) {
            // The list of variadic arguments then holds the contents, not the pointer.
            if pools.param_attrs(call.info.attributes, position).has(AttrKind::ByVal) {
                arg.take().into_iter().for_each(|arg| self.escape(arg));
            }
        }
        if self.forwards_variadic(call) {
            args.push(None);
        }
        let args: SmallVec<[Argument; 4]> = args
            .into_iter()
            .map(|arg| arg.map_or_else(Argument::unknown, |arg| self.argument(arg)))
            .collect();
        self.b.exchange(args.iter(), result)
    }

    /// Whether the call passes this function's variadic arguments on. They escape if so.
    pub fn forwards_variadic(&mut self, call: &Call<'_>) -> bool {
        let forwards = call.info.tail == TailKind::MustTail
            && self.module.signature(self.function).is_some_and(|signature| signature.variadic);
        if forwards {
            let variadic = self.variadic();
            self.b.out.escape(variadic);
        }
        forwards
    }

    /// The callbacks in the `!callback` of `broker`.
    fn declared_callbacks(&self, broker: GlobalId, call: &Call<'_>) -> Vec<Flow> {
        let module = self.module;
        let decode = |encoding: &attrium_ir::MdRef| {
            let numbers = module.metadata.tuple(encoding.as_node()?)?.iter();
            let numbers: Vec<i64> =
                numbers.map(|n| module.pools.as_signed(n.as_constant()?)).collect::<Option<_>>()?;
            let &[callee, ref payload @ .., passes_variadic] = numbers.as_slice() else { return None };
            let position =
                |number: i64| u32::try_from(number).ok().filter(|&at| (at as usize) < call.args.len());
            let variadic = module.signature(broker)?.params.len() as u32..call.args.len() as u32;
            let args = payload
                .iter()
                .map(|&n| position(n))
                .chain(variadic.filter(|_| passes_variadic != 0).map(Some));
            Some(Flow::Calls { callee: position(callee)?, args: args.collect() })
        };
        let lists =
            module[broker].attachments.iter().filter(|attachment| attachment.kind == MdKind::CALLBACK);
        lists.filter_map(|list| module.metadata.tuple(list.node)).flatten().filter_map(decode).collect()
    }

    fn external_call(&mut self, call: &Call<'_>, callee: GlobalId, result: TypeId) -> Words {
        let (module, library) = (self.module, self.program.library);
        self.forwards_variadic(call);
        if self.program.is_only_inlined(callee) {
            let exchange = self.exchange(call, TypeId::VOID);
            self.program.bind_body(&exchange, callee, self.b.out);
        }
        let declared =
            module[callee].function().filter(|_| module[callee].value_type == call.info.function_type);
        let Some(declared) = declared else {
            call.args.iter().for_each(|&arg| self.escape(arg));
            return self.b.unknown(result);
        };
        let modelled = library.attributes_at(self.function, call, callee);
        let promises =
            Promises { pools: &module.pools, lists: [call.info.attributes, declared.attributes, modelled] };
        let (mut flows, mut all) =
            (library.flows_at(self.function, call, callee), self.declared_callbacks(callee, call));
        if !all.is_empty() {
            all.extend(flows.iter().filter(|flow| !matches!(flow, Flow::Calls { .. })).cloned());
            flows = &all;
        }
        let args: SmallVec<[Argument; 4]> = call.args.iter().map(|&arg| self.argument(arg)).collect();
        let site = Some((self.function, call.id));
        self.b.external_call(&ExternalCall { site, callee, args: &args, result, promises, flows })
    }
}
