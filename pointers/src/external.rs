//! The constraints of a call to code that is known only by its attributes, its model and its `!callback`.

use attrium_ir::attributes::{CaptureParts, Captures, Location, MemoryEffects, ModRef};
use attrium_ir::{AttrKind, AttrListId, CallId, GlobalId, TypeId};
use attrium_program::declared_attributes;
use attrium_program::models::{Activities, Flow};

use super::builder::Builder;
use super::constraint::{Action, Allocation, Cause, Exchange, Node, Origin, Site, Word, Words};
use super::notes::{Fill, Query, Role};
use super::span::{Region, Span};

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
        self.lists.iter().map(|&list| self.pools.function_attrs(list))
    }

    fn param(&self, position: usize) -> impl Iterator<Item = &attrium_ir::AttrSet> {
        self.lists.iter().map(move |&list| self.pools.param_attrs(list, position))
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

/// An argument of a call. One that is unknown has the type `void`, and no words.
#[derive(Clone)]
pub(super) struct Argument {
    pub ty: TypeId,
    pub words: Words,
    pub constant: Option<u64>,
}

impl Argument {
    pub fn unknown() -> Self {
        Self { ty: TypeId::VOID, words: Words::new(), constant: None }
    }
}

pub(super) struct ExternalCall<'c> {
    /// The call that names the callee, if one does.
    pub site: Option<(GlobalId, CallId)>,
    pub callee: GlobalId,
    pub args: &'c [Argument],
    pub result: TypeId,
    pub promises: Promises<'c>,
    pub flows: &'c [Flow],
}

impl Builder<'_> {
    /// Asks for the functions in `callee`, and returns the node that will hold them.
    pub fn query(
        &mut self,
        (function, call): (GlobalId, CallId),
        callee: Word,
        callback: Option<(u32, Box<[Option<u32>]>)>,
    ) -> Node {
        let node = self.node_of(callee);
        self.notes.queries.push(Query { function, call, callee: node, callback });
        node
    }

    pub fn exchange<'r>(
        &mut self,
        args: impl Iterator<Item = &'r Argument> + Clone,
        result: TypeId,
    ) -> Exchange {
        Exchange {
            types: args.clone().map(|arg| arg.ty).chain([result]).collect(),
            args: args.flat_map(|arg| arg.words.iter().copied()).collect(),
            result: self.nodes(self.program.word_count(result)),
        }
    }

    /// What a library function does when it is called through a pointer; `None` if that takes a call that names it.
    pub fn modelled_function(&mut self, callee: GlobalId, words: &[Word]) -> Option<Words> {
        let (module, library, mut words) = (self.program.module, self.program.library, words.iter().copied());
        let (signature, flows) = (module.signature(callee)?, library.flows(callee));
        if signature.variadic || flows.iter().any(|flow| matches!(flow, Flow::Calls { .. })) {
            return None;
        }
        let argument = |&ty| Argument {
            ty,
            words: words.by_ref().take(self.program.word_count(ty)).collect(),
            constant: None,
        };
        let args: Vec<Argument> = signature.params.iter().map(argument).collect();
        let lists = [AttrListId::EMPTY, declared_attributes(module, callee), library.attributes(callee)];
        let promises = Promises { pools: &module.pools, lists };
        self.out.cause = Cause::Global(callee);
        Some(self.external_call(&ExternalCall {
            site: None,
            callee,
            args: &args,
            result: signature.ret,
            promises,
            flows,
        }))
    }

    pub fn external_call(&mut self, call: &ExternalCall<'_>) -> Words {
        let (pools, ExternalCall { args, promises, flows, result: ty, .. }) =
            (&self.program.module.pools, call);
        let mut results = Words::new();
        flows.iter().for_each(|flow| self.flow(call, flow, &mut results));
        let result_is_known = flows.iter().any(|flow| {
            matches!(flow, Flow::ReturnsNew { .. } | Flow::ReturnsInto(_) | Flow::Reallocates(_))
        });
        // The standard library takes a pointer for the start of what it is to work on. Other code may look before it.
        let region = match self.program.library.is_standard(call.callee) {
            true => Region::bytes(Span::ZERO, None),
            false => Region::ALL,
        };
        for (position, arg) in args.iter().enumerate() {
            let explained = flows.iter().filter_map(|flow| explains(flow, position as u32)).max();
            if explained == Some(Explained::Wholly) {
                continue;
            }
            if !pools.is_pointer(arg.ty) {
                self.out.escape_all(&arg.words);
                continue;
            }
            let word = self.scalar(&arg.words);
            let captures = if explained.is_some() { Captures::NONE } else { promises.captures(position) };
            let [kept, given_back] =
                [captures.other, captures.ret].map(|parts| parts.intersects(CaptureParts::PROVENANCE));
            if kept || given_back && *ty != TypeId::VOID && !pools.is_pointer(*ty) {
                self.out.escape(word);
                continue;
            }
            results.extend(given_back.then(|| word.shifted(Span::ANY)));
            self.out.lend(word);
            let access = promises.access(position);
            if access.contains(ModRef::READ) {
                self.out.read_bytes(word, region);
            }
            if access.contains(ModRef::WRITE) {
                self.scribble(word, region);
            }
        }
        let returned = (0..args.len()).find(|&position| promises.param_has(position, AttrKind::Returned));
        match returned.filter(|&position| pools.is_pointer(*ty) && args[position].ty == *ty) {
            Some(position) => args[position].words.clone(),
            None if pools.is_pointer(*ty) => {
                results.extend((!result_is_known).then_some(Word::UNKNOWN));
                Words::from_elem(self.merge(&results), 1)
            }
            None => self.unknown(*ty),
        }
    }

    fn allocate(&mut self, callee: GlobalId, origin: Origin) -> Word {
        // Rust's allocator aligns only as far as it is asked to.
        let name = self.program.module.name(callee);
        let is_aligned =
            self.program.library.is_standard(callee) && !name.windows(5).any(|part| part == b"rust_");
        self.object(Allocation {
            origin,
            is_on_heap: true,
            align: if is_aligned { self.program.word_size } else { 1 },
        })
    }

    fn flow(&mut self, call: &ExternalCall<'_>, flow: &Flow, results: &mut Words) {
        let (module, arg) = (self.program.module, |position: u32| &call.args[position as usize]);
        let word = |this: &mut Self, position| this.scalar(&arg(position).words);
        let pointer = |this: &mut Self, position| this.pointer(&arg(position).words, arg(position).ty);
        match *flow {
            Flow::ReturnsNew { zeroed } => {
                results.push(
                    self.allocate(call.callee, if zeroed { Origin::Zeroed } else { Origin::Uninitialised }),
                );
            }
            Flow::ReturnsInto(position) => results.push(word(self, position).shifted(Span::ANY)),
            // The old object stands for the part that is kept, so that its fields stay apart.
            Flow::Reallocates(position) => {
                results.extend([self.allocate(call.callee, Origin::Uninitialised), word(self, position)])
            }
            Flow::Copies { to, from, length } => {
                let (to, from) = (pointer(self, to), pointer(self, from));
                self.copy_memory(to, from, arg(length).constant, [1, 1]);
            }
            Flow::Stores { to, value } => {
                let region =
                    Region::bytes(Span::ZERO, module.layout.store_size(&module.pools, arg(value).ty));
                let (to, value) = (pointer(self, to), word(self, value).shifted(Span::ANY));
                self.out.access(to, region, Action::Write(value));
                self.touch(to, region, Role::Fill(Fill::Anything));
            }
            Flow::Inspects(position) => {
                // What only gives a block back does not look at its contents.
                if self
                    .program
                    .library
                    .activities(call.callee)
                    .is_none_or(|does| does - Activities::LOCK != Activities::FREE)
                {
                    let inspected = word(self, position);
                    self.out.lend(inspected);
                    self.touch(inspected, Region::ALL, Role::Inspect);
                }
            }
            Flow::Locks(position) => {
                let lock = word(self, position);
                self.touch(lock, Region::ALL, Role::Inspect);
                self.touch(lock, Region::bytes(Span::ZERO, Some(MAX_LOCK_BYTES)), Role::Fill(Fill::Anything));
            }
            Flow::Calls { callee, ref args } => {
                let (site, function) =
                    (call.site.expect("only a call by name has callbacks"), pointer(self, callee));
                let callee = self.query(site, function, Some((callee, args.clone())));
                // The broker may do anything with the result, and a result taken as bytes escapes.
                let unknown = Argument::unknown();
                let exchange =
                    self.exchange(args.iter().map(|position| position.map_or(&unknown, arg)), TypeId::I1);
                self.out.sites.push(Site { callee, exchange, cause: self.out.cause });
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
