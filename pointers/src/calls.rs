//! The constraints of a call: to a body, through a pointer, or to code that is known only by its
//! attributes, its model and its `!callback`.

use attrium_ir::attributes::{CaptureParts, Captures, Location, MemoryEffects, ModRef};
use attrium_ir::{
    AttrKind, AttrListId, Call, ConstantKind, GlobalId, InstId, MdKind, MdRef, TailKind, TypeId, Value,
};
use attrium_program::models::{Activities, Flow};
use smallvec::SmallVec;

use super::body::{Fill, Origin, Query, Role, Translator};
use super::constraint::{Action, Base, Exchange, Node, Site, Word, Words};
use super::span::{Region, Span};

/// The bundles that say nothing of what a call does with its arguments.
const INERT_BUNDLES: [&[u8]; 3] = [b"funclet", b"kcfi", b"convergencectrl"];

/// The longest `!callees` that is used, since each call pays for its own list.
const MAX_LISTED_CALLEES: usize = 256;

/// The size of a POSIX mutex, condition variable or semaphore, at most.
const MAX_LOCK_BYTES: u64 = 64;

/// The attributes of a call site, its callee and the callee's model. All of them hold.
pub struct Promises<'a> {
    /// Where the lists are interned.
    pub pools: &'a attrium_ir::Pools,
    /// The site's, the callee's and the model's.
    pub lists: [AttrListId; 3],
}

impl Promises<'_> {
    fn function(&self) -> impl Iterator<Item = &attrium_ir::AttrSet> {
        self.lists.iter().map(|&list| self.pools.attr_set(self.pools.attr_list(list).function))
    }

    fn param(&self, position: usize) -> impl Iterator<Item = &attrium_ir::AttrSet> {
        self.lists.iter().map(move |&list| self.pools.attr_set(self.pools.attr_list(list).param(position)))
    }

    /// Whether an argument has an attribute.
    pub fn param_has(&self, position: usize, kind: AttrKind) -> bool {
        self.param(position).any(|set| set.has(kind))
    }

    /// The most that the call may access.
    pub fn memory(&self) -> MemoryEffects {
        self.function().fold(MemoryEffects::ALL, |effects, set| effects & set.memory())
    }

    /// The most that it may do through an argument.
    pub fn access(&self, position: usize) -> ModRef {
        // The caller makes the copy, whatever the callee promises.
        if self.param_has(position, AttrKind::ByVal) {
            return ModRef::READ;
        }
        let mut access = self.memory().at(Location::Argument);
        for (kind, allowed) in [
            (AttrKind::ReadNone, ModRef::empty()),
            (AttrKind::ReadOnly, ModRef::READ),
            (AttrKind::WriteOnly, ModRef::WRITE),
        ] {
            if self.param_has(position, kind) {
                access &= allowed;
            }
        }
        access
    }

    fn captures(&self, position: usize) -> Captures {
        let mut captures =
            self.param(position).fold(Captures::ALL, |captures, set| captures & set.captures());
        // As for a body that is known, what happens to a `byval` copy is taken to happen to the original.
        if !self.memory().anywhere().contains(ModRef::WRITE)
            && self.function().any(|set| set.has(AttrKind::NoUnwind))
        {
            captures.other = CaptureParts::empty();
        }
        captures
    }
}

impl Translator<'_> {
    pub fn call(&mut self, inst: InstId, call: &Call<'_>) -> Words {
        let module = self.module;
        let ty = self.body[inst].ty;
        if let Some(intrinsic) = call.callee.as_global().and_then(|id| module.name(id).strip_prefix(b"llvm."))
            && let Some(result) = self.intrinsic(intrinsic, inst, call, ty)
        {
            return result;
        }
        call.bundle_operands.iter().for_each(|&operand| self.escape(operand));
        for (&arg, &set) in call.args.iter().zip(module.pools.attr_list(call.info.attributes).params.iter()) {
            if module.pools.attr_set(set).has(AttrKind::Initializes) {
                let pointer = self.pointer(arg);
                self.note_initializes(pointer, module.pools.attr_set(set));
            }
        }
        let callee = match module.pools.constant_kind(call.callee) {
            Some(ConstantKind::InlineAsm(asm)) => {
                self.notes.assembly.push(asm.text);
                Word::UNKNOWN
            }
            _ => self.listed_callees(inst, call).unwrap_or_else(|| self.pointer(call.callee)),
        };
        let is_opaque = call.bundles().any(|(tag, _)| !INERT_BUNDLES.contains(&module.pools.bytes(tag)));
        if is_opaque || callee.base == Base::Unknown {
            call.args.iter().for_each(|&arg| self.escape(arg));
        }
        let result = match callee.base {
            Base::Unknown => return self.unknown(ty),
            Base::Function(target) => {
                if call.callee != target.into() || module[target].value_type != call.info.function_type {
                    self.query(call, callee, None);
                }
                if self.program.interface(target).is_some_and(|interface| interface.exact) {
                    let exchange = self.exchange(call, ty);
                    self.program.bind(&exchange, target, self.out);
                    match self.program.wrappers[target] {
                        Some(zeroed) if module[target].value_type == call.info.function_type => {
                            Words::from_elem(self.allocate(inst, zeroed), 1)
                        }
                        _ => exchange.result.run(self.program.word_count(ty)).map(Word::from).collect(),
                    }
                } else {
                    self.external_call(inst, call, target)
                }
            }
            _ => {
                let site = Site { callee: self.query(call, callee, None), exchange: self.exchange(call, ty) };
                let result = site.exchange.result.run(self.program.word_count(ty)).map(Word::from).collect();
                self.out.sites.push(site);
                result
            }
        };
        if is_opaque {
            self.out.escape_all(&result);
            return self.unknown(ty);
        }
        result
    }

    /// The functions in the `!callees` of an indirect call.
    fn listed_callees(&mut self, inst: InstId, call: &Call<'_>) -> Option<Word> {
        let list = self.module.metadata.tuple(self.body.attachment(inst, MdKind::CALLEES)?)?;
        if call.callee.is_constant() || list.is_empty() || list.len() > MAX_LISTED_CALLEES {
            return None;
        }
        let function = |entry: &MdRef| self.module.direct_callee(entry.as_constant()?);
        let functions: Vec<GlobalId> = list.iter().map(function).collect::<Option<_>>()?;
        let node = self.nodes(1);
        functions.into_iter().for_each(|function| self.out.copy(node, Base::Function(function).into()));
        Some(node.into())
    }

    /// Asks for the functions in `callee`, and returns the node that will hold them.
    fn query(&mut self, call: &Call<'_>, callee: Word, callback: Option<Box<[Option<u32>]>>) -> Node {
        let node = self.nodes(1);
        self.out.copy(node, callee);
        self.notes.queries.push(Query { call: call.id, callee: node, callback });
        node
    }

    /// An argument of `None` is unknown. It has the type `void`.
    fn exchange_of(&mut self, args: impl Iterator<Item = Option<Value>>, result: TypeId) -> Exchange {
        let first = self.nodes(self.program.word_count(result));
        let mut exchange = Exchange { types: SmallVec::new(), args: SmallVec::new(), result: first };
        for arg in args {
            exchange.types.push(arg.map_or(TypeId::VOID, |arg| self.type_of(arg)));
            exchange.args.extend(arg.map(|arg| self.words(arg)).unwrap_or_default());
        }
        exchange.types.push(result);
        exchange
    }

    fn exchange(&mut self, call: &Call<'_>, result: TypeId) -> Exchange {
        let pools = &self.module.pools;
        let signature = pools.function_type(call.info.function_type);
        let fixed = signature.map_or(0, |signature| signature.params.len());
        let mut args: SmallVec<[Option<Value>; 8]> = call.args.iter().copied().map(Some).collect();
        for (position, arg) in args.iter_mut().enumerate().skip(fixed) {
            // The list of variadic arguments then holds the contents, not the pointer.
            if pools.attr_set(pools.attr_list(call.info.attributes).param(position)).has(AttrKind::ByVal) {
                arg.take().into_iter().for_each(|arg| self.escape(arg));
            }
        }
        if self.forwards_variadic(call) {
            args.push(None);
        }
        self.exchange_of(args.into_iter(), result)
    }

    /// Whether the call passes this function's variadic arguments on. They escape if so.
    fn forwards_variadic(&mut self, call: &Call<'_>) -> bool {
        let forwards = call.info.tail == TailKind::MustTail
            && self.module.signature(self.function).is_some_and(|signature| signature.variadic);
        if forwards {
            self.out.escape(self.interface.variadic().into());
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

    fn external_call(&mut self, inst: InstId, call: &Call<'_>, callee: GlobalId) -> Words {
        let (module, library) = (self.module, self.program.library);
        let ty = self.body[inst].ty;
        self.forwards_variadic(call);
        let declared =
            module[callee].function().filter(|_| module[callee].value_type == call.info.function_type);
        let Some(declared) = declared else {
            call.args.iter().for_each(|&arg| self.escape(arg));
            return self.unknown(ty);
        };
        let modelled = library.attributes_at(self.function, call, callee);
        let promises =
            Promises { pools: &module.pools, lists: [call.info.attributes, declared.attributes, modelled] };
        let callbacks = self.declared_callbacks(callee, call);
        let is_new = |flow: &&Flow| callbacks.is_empty() || !matches!(flow, Flow::Calls { .. });
        let flows = library.flows_at(self.function, call, callee).iter().filter(is_new).chain(&callbacks);

        let mut results = Words::new();
        let mut result_is_known = false;
        for flow in flows.clone() {
            result_is_known |=
                matches!(flow, Flow::ReturnsNew { .. } | Flow::ReturnsInto(_) | Flow::Reallocates(_));
            self.flow(inst, call, flow, &mut results);
        }
        let returned =
            (0..call.args.len()).find(|&position| promises.param_has(position, AttrKind::Returned));
        let returned = returned
            .filter(|&position| module.pools.is_pointer(ty) && self.type_of(call.args[position]) == ty);
        for (position, &arg) in call.args.iter().enumerate() {
            let explained = flows.clone().filter_map(|flow| explains(flow, position as u32)).max();
            if explained == Some(Explained::Wholly) {
                continue;
            }
            if !module.pools.is_pointer(self.type_of(arg)) {
                self.escape(arg);
                continue;
            }
            let word = self.word(arg);
            let captures = if explained.is_some() { Captures::NONE } else { promises.captures(position) };
            let [kept, given_back] =
                [captures.other, captures.ret].map(|parts| parts.intersects(CaptureParts::PROVENANCE));
            if kept || given_back && ty != TypeId::VOID && !module.pools.is_pointer(ty) {
                self.out.escape(word);
                continue;
            }
            results.extend(given_back.then(|| word.shifted(Span::ANY)));
            self.out.lend(word);
            let access = promises.access(position);
            if access.contains(ModRef::READ) {
                self.out.access(word, Region::ALL, Action::ReadBytes);
            }
            if access.contains(ModRef::WRITE) {
                self.scribble(word, Region::ALL);
            }
        }
        match returned {
            Some(position) => self.words(call.args[position]),
            None if module.pools.is_pointer(ty) => {
                results.extend((!result_is_known).then_some(Word::UNKNOWN));
                Words::from_elem(self.merge(&results), 1)
            }
            None => self.unknown(ty),
        }
    }

    fn allocate(&mut self, inst: InstId, zeroed: bool) -> Word {
        let object = self.interface.object_of(inst);
        self.notes.origins.extend(zeroed.then_some((object, Origin::Zeroed)));
        Base::Object(object).into()
    }

    fn flow(&mut self, inst: InstId, call: &Call<'_>, flow: &Flow, results: &mut Words) {
        let arg = |position: u32| call.args[position as usize];
        match *flow {
            Flow::ReturnsNew { zeroed } => results.push(self.allocate(inst, zeroed)),
            Flow::ReturnsInto(position) => results.push(self.word(arg(position)).shifted(Span::ANY)),
            // The old object stands for the part that is kept, so that its fields stay apart.
            Flow::Reallocates(position) => {
                results.extend([self.allocate(inst, false), self.word(arg(position))])
            }
            Flow::Copies { to, from, length } => {
                let (to, from) = (self.pointer(arg(to)), self.pointer(arg(from)));
                self.copy_memory(to, from, self.module.pools.as_unsigned(arg(length)), [1, 1]);
            }
            Flow::Stores { to, value } => {
                let size = self.module.layout.store_size(&self.module.pools, self.type_of(arg(value)));
                let (to, value) = (self.pointer(arg(to)), self.word(arg(value)).shifted(Span::ANY));
                self.out.access(to, Region::bytes(Span::ZERO, size), Action::Write(value));
                self.touch(to, Region::bytes(Span::ZERO, size), Role::Fill(Fill::Anything));
            }
            Flow::Inspects(position) => {
                let does = call.callee.as_global().and_then(|callee| self.program.library.activities(callee));
                // What only gives a block back does not look at its contents.
                if does.is_none_or(|does| does - Activities::LOCK != Activities::FREE) {
                    let inspected = self.word(arg(position));
                    self.out.lend(inspected);
                    self.touch(inspected, Region::ALL, Role::Inspect);
                }
            }
            Flow::Locks(position) => {
                let lock = self.word(arg(position));
                self.touch(lock, Region::ALL, Role::Inspect);
                self.touch(lock, Region::bytes(Span::ZERO, Some(MAX_LOCK_BYTES)), Role::Fill(Fill::Anything));
            }
            Flow::Calls { callee, ref args } => {
                let callee = self.pointer(arg(callee));
                let callee = self.query(call, callee, Some(args.clone()));
                // The broker may do anything with the result, and a result taken as bytes escapes.
                let exchange = self.exchange_of(args.iter().map(|position| position.map(arg)), TypeId::I1);
                self.out.sites.push(Site { callee, exchange });
            }
        }
    }
}

/// How much of what happens to a parameter a flow tells.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Explained {
    /// Where the pointer goes. Its attributes tell what happens to its memory.
    Pointer,
    Wholly,
}

fn explains(flow: &Flow, position: u32) -> Option<Explained> {
    let wholly = match *flow {
        Flow::ReturnsInto(moved) | Flow::Stores { value: moved, .. } if moved == position => {
            return Some(Explained::Pointer);
        }
        Flow::ReturnsNew { .. } | Flow::ReturnsInto(_) => false,
        Flow::Reallocates(only)
        | Flow::Inspects(only)
        | Flow::Locks(only)
        | Flow::Stores { to: only, .. } => only == position,
        Flow::Copies { to, from, .. } => to == position || from == position,
        Flow::Calls { callee, ref args } => callee == position || args.contains(&Some(position)),
    };
    wholly.then_some(Explained::Wholly)
}
