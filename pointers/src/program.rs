//! What every part of the analysis needs to know of the module: the numbers of its objects, the nodes
//! of its functions' parameters, and what is out of its hands from the start.

use attrium_ir::{AttrKind, Body, EntityRef, GlobalId, GlobalKind, InstId, Module, TypeId, Value};
use attrium_program::address_taken::is_visible;
use attrium_program::models::Library;
use attrium_program::{function_attributes, has_operating_system};

use super::constraint::{Base, Constraints, Exchange, Node, NodeCounter, Object, Word};
use super::shape::Shape;
use super::wrappers::{self, Wrappers};

/// The nodes through which a function meets its callers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Interface {
    /// The words of the parameters, then one node for all variadic arguments, then the words of the result.
    first: Node,
    param_words: u32,
    result_words: u32,
    first_object: u32,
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

    /// The object that an `alloca` or a call makes.
    pub fn object_of(self, inst: InstId) -> Object {
        Object(self.first_object + inst.as_u32())
    }

    /// The copy that a `byval` parameter points to; for one past the last parameter, the variadic arguments.
    pub fn object_of_param(self, body: &Body, position: usize) -> Object {
        Object(self.first_object + (body.inst_count() + position) as u32)
    }
}

pub(super) struct Program<'a> {
    pub module: &'a Module,
    pub library: &'a Library,
    pub nodes: NodeCounter,
    /// Whether an operating system keeps code away from address zero, and data from running.
    pub hosted: bool,
    /// Whether this is for following annotations: neither a volatile access nor `llvm.global.annotations` lets
    /// anything escape, and addresses are noted.
    pub traces_data: bool,
    pub word_size: u64,
    /// The most alignment that an access can be trusted to have in each object that it may touch.
    pub trusted_align: u64,
    pub object_count: usize,
    pub wrappers: Wrappers,
    shapes: Vec<Shape>,
    interfaces: Vec<Option<Interface>>,
    /// The address of each global but the aliases.
    addresses: Vec<Base>,
}

impl<'a> Program<'a> {
    pub fn new(module: &'a Module, library: &'a Library) -> Self {
        let mut program = Self {
            module,
            library,
            nodes: NodeCounter::default(),
            hosted: is_hosted(module),
            traces_data: false,
            word_size: module.layout.pointer_bits(0).div_ceil(8).into(),
            trusted_align: trusted_align(module),
            object_count: module.globals.len(),
            shapes: (0..module.pools.type_count()).map(|ty| Shape::of(module, TypeId::new(ty))).collect(),
            wrappers: Wrappers::new(),
            interfaces: Vec::new(),
            addresses: module.globals.keys().map(|id| address(module, id)).collect(),
        };
        program.interfaces = module.globals.keys().map(|id| program.new_interface(id)).collect();
        program.wrappers = wrappers::find(module, library, |id| {
            program.interface(id).is_some_and(|interface| interface.exact)
        });
        program
    }

    fn new_interface(&mut self, id: GlobalId) -> Option<Interface> {
        let (body, signature) = (self.module[id].body()?, self.module.signature(id)?);
        let param_words = signature.params.iter().map(|&ty| self.word_count(ty) as u32).sum();
        let result_words = self.word_count(signature.ret) as u32;
        let first_object = self.object_count as u32;
        self.object_count += body.inst_count() + signature.params.len() + 1;
        Some(Interface {
            first: Node(self.nodes.take(param_words + 1 + result_words)),
            param_words,
            result_words,
            first_object,
            // A naked function reads its arguments in assembly.
            exact: self.module.has_exact_definition(id) && !self.function_has(id, AttrKind::Naked),
        })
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

    /// Lets escape what the outside can reach through the global `id`.
    pub fn constrain_global(&self, id: GlobalId, out: &mut Constraints) {
        let global = &self.module[id];
        let untracked = is_visible(self.module, id) || self.address(id) == Base::Unknown;
        match global.kind {
            GlobalKind::Variable(_)
                if self.traces_data && self.module.name(id) == b"llvm.global.annotations" => {}
            GlobalKind::Variable(_) if untracked => out.escapes.push(Base::Object(Object(id.as_u32()))),
            GlobalKind::Variable(_) => {}
            GlobalKind::Alias(_) if !is_visible(self.module, id) => {}
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => self.escape_mentioned(target, out),
            GlobalKind::Function(_) => {
                global.operands().for_each(|operand| self.escape_mentioned(operand, out));
                if untracked || self.interface(id).is_some_and(|interface| !interface.exact) {
                    out.escapes.push(Base::Function(id));
                }
            }
        }
    }

    /// Whether a value of one type arrives word for word where the other is expected.
    fn passes_as(&self, passed: TypeId, expected: TypeId) -> bool {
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
        let interface = self.interface(target).filter(|interface| interface.exact);
        let (Some(interface), Some(signature), Some((&result_type, arg_types))) =
            (interface, self.module.signature(target), exchange.types.split_last())
        else {
            return self.bind_unknown(exchange, out);
        };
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
