//! What every part of the analysis needs to know of the module: the numbers of its objects, the nodes
//! of its functions' parameters, and what is out of its hands from the start.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use attrium_engine::meter;
use attrium_ir::{AttrKind, EntityRef, GlobalId, GlobalKind, Module, TypeId, Value};
use attrium_program::address_taken::is_visible;
use attrium_program::models::Library;
use attrium_program::outline::is_outline;
use attrium_program::{Tables, View, function_attributes, has_operating_system};

use super::constraint::{Allocation, Base, Cause, Constraints, Exchange, Node, NodeCounter, Object, Word};
use super::shape::Shape;
use super::span::{Region, Span};
use super::summary::Summary;

/// The nodes through which a function meets its callers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interface {
    /// The words of the parameters, then one node for all variadic arguments, then the words of the result.
    first: Node,
    param_words: u32,
    result_words: u32,
    /// Whether a call runs this very body.
    pub exact: bool,
}

impl Interface {
    pub fn params(self) -> impl Iterator<Item = Node> + Clone {
        self.first.run(self.param_words as usize)
    }

    pub fn variadic(self) -> Node {
        Node(self.first.0 + self.param_words)
    }

    pub fn results(self) -> impl Iterator<Item = Node> + Clone {
        Node(self.variadic().0 + 1).run(self.result_words as usize)
    }
}

pub(super) struct Program<'a> {
    pub source: &'a attrium_program::Program<'a>,
    pub module: &'a Module,
    pub library: &'a Library,
    pub nodes: NodeCounter,
    /// Whether an operating system keeps code away from address zero, and data from running.
    pub hosted: bool,
    /// Whether this is for following annotations: neither a volatile access nor `llvm.global.annotations` lets
    /// anything escape, and addresses are noted.
    pub traces_data: bool,
    /// Whether the word of every pointer is noted.
    pub notes_pointers: bool,
    /// Whether to note the cause of each escape and of each unknown pointer.
    pub explains: bool,
    /// Whether a constant has been met that makes a pointer of a large number. A kernel may have code there.
    pub has_fixed_address: AtomicBool,
    pub word_size: u64,
    /// The most alignment that an access can be trusted to have in each object that it may touch.
    pub trusted_align: u64,
    /// By global.
    pub summaries: Vec<OnceLock<Box<Summary>>>,
    /// The objects after the globals.
    allocations: boxcar::Vec<Allocation>,
    shapes: Vec<Shape>,
    interfaces: Vec<Option<Interface>>,
    /// The address of each global but the aliases.
    addresses: Vec<Base>,
    is_intrinsic: Vec<bool>,
}

impl<'a> Program<'a> {
    pub fn new(source: &'a attrium_program::Program<'a>) -> Self {
        let (module, library) = (source.module, &source.library);
        let mut program = Self {
            source,
            module,
            library,
            nodes: NodeCounter::default(),
            hosted: is_hosted(module),
            traces_data: false,
            notes_pointers: false,
            explains: false,
            has_fixed_address: AtomicBool::new(false),
            word_size: module.layout.pointer_bits(0).div_ceil(8).into(),
            trusted_align: trusted_align(module),
            allocations: boxcar::Vec::new(),
            shapes: meter::map(0..module.pools.type_count(), |ty| Shape::of(module, TypeId::new(ty))),
            summaries: module.globals.keys().map(|_| OnceLock::new()).collect(),
            interfaces: Vec::new(),
            is_intrinsic: meter::map(0..module.globals.len(), |id| {
                module.name(GlobalId::new(id)).starts_with(b"llvm.")
            }),
            addresses: meter::map(0..module.globals.len(), |id| address(module, GlobalId::new(id))),
        };
        program.interfaces = module.globals.keys().map(|id| program.new_interface(id)).collect();
        program
    }

    /// Leaves it to the program that uses this module what each symbol is.
    pub fn with_open_symbols(mut self) -> Self {
        let address = |(id, global): (GlobalId, &attrium_ir::Global)| match global.kind {
            GlobalKind::Function(_) => Base::Function(id),
            _ => Base::Object(Object(id.as_u32())),
        };
        self.addresses = self.module.globals.iter().map(address).collect();
        self
    }

    /// Has the analysis follow data. An outline has none, so it is then like a body that the linker may replace.
    pub fn trace_data(&mut self) {
        self.traces_data = true;
        for (id, interface) in self.module.globals.keys().zip(&mut self.interfaces) {
            interface.iter_mut().for_each(|interface| interface.exact &= !is_outline(self.module, id));
        }
    }

    fn new_interface(&self, id: GlobalId) -> Option<Interface> {
        let signature = self.module[id].body().and(self.module.signature(id))?;
        let param_words = signature.params.iter().map(|&ty| self.word_count(ty) as u32).sum();
        let result_words = self.word_count(signature.ret) as u32;
        Some(Interface {
            first: Node(self.nodes.take(param_words + 1 + result_words)),
            param_words,
            result_words,
            // A naked function reads its arguments in assembly.
            exact: self.module.has_exact_definition(id) && !self.function_has(id, AttrKind::Naked),
        })
    }

    /// The body of a function in SSA form. Annotations are followed in the module's own bodies instead.
    pub fn view(&self, id: GlobalId) -> Option<&'a View<'a>> {
        self.source.functions[self.source.number(id)?].view.as_deref().filter(|_| !self.traces_data)
    }

    /// Starts to load a function that will be translated in `distance` steps.
    pub fn prefetch(&self, id: GlobalId, distance: usize) {
        if let Some(number) = self.source.number(id) {
            self.source.prefetch(number, distance, Tables::CODE | Tables::BLOCKS);
        }
    }

    /// What follows `llvm.` in the name of an intrinsic.
    #[inline]
    pub fn intrinsic(&self, callee: Value) -> Option<&'a [u8]> {
        let id = callee.as_global().filter(|id| self.is_intrinsic[id.index()])?;
        self.module.name(id).strip_prefix(b"llvm.")
    }

    pub fn new_object(&self, allocation: Allocation) -> Object {
        Object((self.module.globals.len() + self.allocations.push(allocation)) as u32)
    }

    pub fn object_count(&self) -> usize {
        self.module.globals.len() + self.allocations.count()
    }

    pub fn allocation(&self, object: Object) -> Option<&Allocation> {
        self.allocations.get((object.0 as usize).checked_sub(self.module.globals.len())?)
    }

    /// A region from a base at `offsets` in an object; `None` if it then lies before the object.
    #[inline]
    pub fn place(&self, object: Object, region: Region, offsets: Span) -> Option<Region> {
        let align = || match self.allocation(object) {
            Some(allocation) => allocation.align,
            None => self.module[GlobalId::from_u32(object.0)].align.map_or(1, |align| align.bytes()),
        };
        Some(region.placed_at(offsets)?.without_misaligned(align))
    }

    pub fn function_has(&self, id: GlobalId, kind: AttrKind) -> bool {
        function_attributes(self.module, id).has(kind)
    }

    pub fn shape(&self, ty: TypeId) -> &Shape {
        &self.shapes[ty.index()]
    }

    pub fn word_count(&self, ty: TypeId) -> usize {
        self.shape(ty).words.len()
    }

    pub fn interface(&self, function: GlobalId) -> Option<Interface> {
        self.interfaces[function.index()]
    }

    pub fn address(&self, id: GlobalId) -> Base {
        self.addresses[id.index()]
    }

    /// The variable that `object` is, and its initialiser.
    pub fn initializer(&self, object: Object) -> Option<(GlobalId, Value)> {
        let id = GlobalId::from_u32(object.0);
        Some((id, self.module.globals.get(id)?.variable()?.initializer?))
    }

    /// Whether nothing may write to `object`.
    pub fn is_constant(&self, object: Object) -> bool {
        let global = self.module.globals.get(GlobalId::from_u32(object.0));
        global.and_then(|global| global.variable()).is_some_and(|variable| variable.constant)
    }

    /// Whether a function's body is a copy of a library's, which runs only if an optimiser puts it in the place of a call.
    pub fn is_only_inlined(&self, id: GlobalId) -> bool {
        self.module[id].linkage == attrium_ir::Linkage::AvailableExternally && !self.traces_data
    }

    /// Lets escape what the outside can reach through the global `id`, and lists the functions that it may call.
    pub fn constrain_global(&self, id: GlobalId, out: &mut Constraints, entries: &mut Vec<GlobalId>) {
        let global = &self.module[id];
        let untracked = is_visible(self.module, id) || self.address(id) == Base::Unknown;
        out.cause = Cause::Global(id);
        match &global.kind {
            GlobalKind::Variable(_)
                if self.traces_data && self.module.name(id) == b"llvm.global.annotations" => {}
            GlobalKind::Variable(_) if self.module.name(id) == b"llvm.compiler.used" => {
                // Clang lists vtables here only to keep their classes known.
                let lists = global.operands().filter_map(|list| self.module.pools.constant_kind(list));
                for member in lists.flat_map(|list| list.operands().to_vec()) {
                    if !member.as_global().is_some_and(|id| self.module.name(id).starts_with(b"_ZTV")) {
                        self.escape_mentioned(member, out);
                    }
                }
            }
            GlobalKind::Variable(_) if untracked => out.escape(Object(id.as_u32()).into()),
            GlobalKind::Variable(_) => {}
            GlobalKind::Alias(_) if !is_visible(self.module, id) => {}
            // Only the last of a chain of visible aliases need be followed.
            GlobalKind::Alias(target)
                if target.as_global().is_some_and(|next| {
                    matches!(self.module[next].kind, GlobalKind::Alias(_)) && is_visible(self.module, next)
                }) => {}
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => self.escape_mentioned(*target, out),
            GlobalKind::Function(function) => {
                for operand in global.operands() {
                    match operand.as_global().filter(|&it| {
                        Some(operand) == function.personality && self.module[it].function().is_some()
                    }) {
                        Some(personality) => entries.push(personality),
                        None => self.escape_mentioned(operand, out),
                    }
                }
                let is_inexact = self.interface(id).is_some_and(|interface| !interface.exact);
                if (untracked || is_inexact) && !self.is_only_inlined(id) {
                    entries.push(id);
                }
            }
        }
    }

    /// Whether a value of one type arrives word for word where the other is expected.
    pub fn passes_as(&self, passed: TypeId, expected: TypeId) -> bool {
        let is_one_word = |ty| {
            let Shape { words, bytes } = self.shape(ty);
            bytes.is_empty() && words.len() == 1 && words[0].size == Some(self.word_size)
        };
        passed == expected || is_one_word(passed) && is_one_word(expected)
    }

    /// The call runs code that the analysis does not see.
    pub fn bind_unknown(&self, exchange: &Exchange, out: &mut Constraints) {
        out.escape_all(&exchange.args);
        out.unknown(exchange.result.run(exchange.types.last().map_or(0, |&ty| self.word_count(ty))));
    }

    /// The call runs `target`, whose signature need not be the call's.
    pub fn bind(&self, exchange: &Exchange, target: GlobalId, out: &mut Constraints) {
        if !self.interface(target).is_some_and(|interface| interface.exact) {
            self.bind_unknown(exchange, out);
        }
        self.bind_body(exchange, target, out);
    }

    /// The call may run the body that the module has for `target`.
    pub fn bind_body(&self, exchange: &Exchange, target: GlobalId, out: &mut Constraints) {
        let interface =
            self.interface(target).filter(|interface| interface.exact || self.is_only_inlined(target));
        let (Some(interface), Some(signature), Some((&result_type, arg_types))) =
            (interface, self.module.signature(target), exchange.types.split_last())
        else {
            return;
        };
        out.called.push(target);
        let (mut rest, mut params) = (exchange.args.as_slice(), interface.params());
        // After one argument of the wrong type, the rest may be in other registers than expected.
        let mut in_step = true;
        for (position, &ty) in arg_types.iter().enumerate() {
            let words;
            (words, rest) = rest.split_at(self.word_count(ty));
            match signature.params.get(position) {
                Some(&expected) if in_step && self.passes_as(ty, expected) => {
                    words.iter().zip(params.by_ref()).for_each(|(&word, param)| out.copy(param, word));
                }
                Some(&expected) if in_step && ty == TypeId::VOID => {
                    out.unknown(params.by_ref().take(self.word_count(expected)));
                }
                None if in_step && signature.variadic => {
                    let bytes = (!self.shape(ty).bytes.is_empty()).then_some(&Word::UNKNOWN);
                    words.iter().chain(bytes).for_each(|&word| out.copy(interface.variadic(), word));
                }
                None if in_step => {}
                _ => {
                    in_step = false;
                    out.escape_all(words);
                }
            }
        }
        out.unknown(
            params.chain((!in_step || arg_types.contains(&TypeId::VOID)).then_some(interface.variadic())),
        );
        let results = exchange.result.run(self.word_count(result_type));
        if self.passes_as(signature.ret, result_type) {
            results.zip(interface.results()).for_each(|(to, from)| out.copy(to, from.into()));
        } else if result_type != TypeId::VOID {
            interface.results().for_each(|node| out.escape(node.into()));
            out.unknown(results);
        }
    }
}

/// Kernels and boot code are often built with the host's compiler, so the triple alone does not tell.
fn is_hosted(module: &Module) -> bool {
    let no_builtins = module.pools.find_symbol("no-builtins");
    let is_freestanding = |id| {
        let attributes = function_attributes(module, id);
        attributes.has(AttrKind::NullPointerIsValid)
            || no_builtins.is_some_and(|key| attributes.string(key).is_some())
    };
    has_operating_system(module) && !module.definitions().any(|(id, _)| is_freestanding(id))
}

fn address(module: &Module, id: GlobalId) -> Base {
    let global = &module[id];
    match &global.kind {
        // Prefix and prologue data are read through the function's address.
        GlobalKind::Function(function) if function.prefix.is_none() && function.prologue.is_none() => {
            Base::Function(id)
        }
        GlobalKind::Variable(variable) => {
            let fixed = variable.constant && !variable.externally_initialized && !module.has_section(id);
            let known = variable.initializer.is_some() && !module.is_interposable(id);
            // The linker joins appending arrays.
            let whole = global.linkage != attrium_ir::Linkage::Appending;
            if known && whole && (fixed || !is_visible(module, id)) {
                Base::Object(Object(id.as_u32()))
            } else {
                Base::Unknown
            }
        }
        _ => Base::Unknown,
    }
}

/// An object also stands for its `byval` copies and for what `realloc` makes of it. Those lie elsewhere, so only the
/// low bits of their addresses agree.
fn trusted_align(module: &Module) -> u64 {
    const OF_ALLOCATORS: u64 = 8;
    let pools = &module.pools;
    let defined = module.globals.values().filter(|global| global.body().is_some());
    let parameters = defined
        .filter_map(|global| global.function())
        .flat_map(|f| pools.attr_list(f.attributes).params.iter());
    let copies = parameters.map(|&set| pools.attr_set(set)).filter(|set| set.has(AttrKind::ByVal));
    copies.map(|set| set.int(AttrKind::Alignment).unwrap_or(1)).fold(OF_ALLOCATORS, u64::min)
}
