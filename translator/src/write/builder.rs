//! The state in which one global is translated, and the plain ways to add an instruction.

use std::sync::LazyLock;

use attrium_ir::{Body, GlobalId, GlobalKind, InstId, MdId, MdRef, Module, Pools, TypeId, Value};
use rspirv::spirv::{Capability, Decoration, Op, OpenclStd100Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Result;
use super::code::{self, Code, Id, Ty, Val, Word};
use super::exposure;
use super::items::{Item, Items};
use super::metadata::Kinds;
use super::needs::Needs;
use super::pointees::Pointees;
use super::recognize::{self, Builtin};
use crate::annotations::Decorations;
use crate::{Error, Options, Version, grammar};

/// What all units share.
pub struct Context<'a> {
    pub module: &'a Module,
    pub options: &'a Options,
    pub items: Items,
    pub kinds: Kinds,
    pub annotations: Decorations,
    /// The target of each alias.
    pub aliases: FxHashMap<GlobalId, GlobalId>,
    /// For each global, the built-in that it declares.
    pub builtins: Vec<Option<Builtin<'a>>>,
    pub pointees: Pointees,
    /// The width of an address, and of `size_t`.
    pub address_bits: u32,
}

impl<'a> Context<'a> {
    pub fn new(
        module: &'a Module,
        options: &'a Options,
        annotations: Decorations,
        aliases: FxHashMap<GlobalId, GlobalId>,
    ) -> Self {
        let builtins: Vec<_> = module.globals.keys().map(|id| recognize::classify(module, id)).collect();
        let kinds = Kinds::new(module);
        let pointees = Pointees::infer(module, &kinds, &builtins);
        let architecture =
            module.pools.bytes(module.triple).split(|&byte| byte == b'-').next().unwrap_or(&[]);
        let address_bits = match architecture {
            b"" | b"spirv" if module.layout.pointer_bits(0) > 32 => 64,
            _ if architecture.windows(2).any(|pair| pair == b"64") => 64,
            _ => 32,
        };
        Self {
            module,
            options,
            items: Items::default(),
            kinds,
            annotations,
            aliases,
            builtins,
            pointees,
            address_bits,
        }
    }
}

/// What one worker remembers from unit to unit, so that it seldom touches the shared table.
#[derive(Default)]
pub struct Cache {
    items: FxHashMap<Item, Id>,
    pub types: FxHashMap<TypeId, Ty>,
    pub constants: FxHashMap<Value, Val>,
    pub signatures: FxHashMap<GlobalId, Ty>,
}

/// One function or variable, translated.
#[derive(Debug, Default)]
pub struct Unit {
    /// For a variable, its instruction. For a function, what comes before the code of its first block.
    pub head: Code,
    pub code: Code,
    pub names: Code,
    pub decorations: Code,
    /// How many local ids it has.
    pub locals: u32,
    pub needs: Needs,
    /// The items that it refers to, in the order of their first use.
    pub items: Vec<usize>,
    /// The functions that it calls, with repeats.
    pub callees: Vec<GlobalId>,
    /// The debug information that it has, whether or not its code names it.
    pub described: Vec<Id>,
    /// Whether it may have a multiplication and an addition that must not be fused.
    pub forbids_contraction: bool,
}

/// Why a global has no unit. It is reported only if the global is needed.
#[derive(Debug)]
pub struct Failure {
    pub error: Error,
    pub inst: Option<InstId>,
}

pub struct Builder<'a> {
    pub cx: &'a Context<'a>,
    pub module: &'a Module,
    pub pools: &'a Pools,
    pub cache: &'a mut Cache,
    pub global: GlobalId,
    /// Empty for a variable or a declaration.
    pub body: &'a Body,
    pub unit: Unit,
    /// Whether operations become constants, as those of an initializer must.
    pub folding: bool,
    /// The instruction that is being translated.
    pub inst: Option<InstId>,
    /// The block that is being filled.
    pub label: Id,
    /// The arguments, and then the results of the instructions.
    pub values: Vec<Val>,
    /// What follows the variables in the first block.
    pub prologue: Code,
    /// The constants that were computed by instructions of this block.
    pub computed: FxHashMap<Value, Val>,
    /// The variables that this function has copies of.
    pub copies: FxHashMap<GlobalId, Val>,
    /// The image and the sampler of each sampled image, which must be made in the block that uses it.
    pub sampled_images: FxHashMap<Id, [Val; 2]>,
    /// Whether no address on the stack outlives the function, once that has been asked.
    pub keeps_stack: Option<bool>,
    /// The addresses that the function exposes, once that has been asked.
    exposed: Option<FxHashSet<Value>>,
    /// The operands of the current instruction that have cache controls.
    pub controlled: Vec<(Value, Val)>,
    pub cache_controls: FxHashMap<Id, Vec<(Decoration, [Word; 2])>>,
    pub repeated_scopes: Option<FxHashSet<MdId>>,
    /// The variables of this function.
    pub variables: FxHashSet<Id>,
    /// The source location that holds at this point of the block.
    pub location: MdRef,
    decorated: FxHashSet<(Id, Decoration, Option<Word>)>,
}

impl<'a> Builder<'a> {
    pub fn new(cx: &'a Context<'a>, cache: &'a mut Cache, global: GlobalId) -> Self {
        static EMPTY: LazyLock<Body> = LazyLock::new(Body::default);
        Self {
            cx,
            module: cx.module,
            pools: &cx.module.pools,
            cache,
            global,
            body: cx.module.globals.get(global).and_then(|global| global.body()).unwrap_or(&EMPTY),
            unit: Unit::default(),
            folding: false,
            inst: None,
            label: Id::default(),
            values: Vec::new(),
            prologue: Code::default(),
            computed: FxHashMap::default(),
            copies: FxHashMap::default(),
            sampled_images: FxHashMap::default(),
            keeps_stack: None,
            exposed: None,
            controlled: Vec::new(),
            cache_controls: FxHashMap::default(),
            repeated_scopes: None,
            variables: FxHashSet::default(),
            location: MdRef::NULL,
            decorated: FxHashSet::default(),
        }
    }

    pub fn translate(cx: &'a Context<'a>, cache: &'a mut Cache, global: GlobalId) -> Result<Unit, Failure> {
        let mut builder = Self::new(cx, cache, global);
        let outcome = match &cx.module[global].kind {
            GlobalKind::Function(function) => builder.function(function),
            GlobalKind::Variable(variable) => builder.variable(variable),
            GlobalKind::Alias(_) => Err(Error::new("SPIR-V has no aliases")),
            GlobalKind::IFunc(_) => Err(Error::new("SPIR-V has no ifuncs")),
        };
        match outcome.and_then(|()| builder.check_lengths()) {
            Ok(()) => Ok(builder.finish()),
            Err(error) => Err(Failure { error, inst: builder.inst }),
        }
    }

    pub fn finish(self) -> Unit {
        let (mut unit, mut seen) = (self.unit, FxHashSet::default());
        let used = unit.decorations.items().chain(unit.head.items()).chain(unit.code.items());
        let used = used.chain(unit.described.iter().filter_map(|id| id.as_item()));
        unit.items = used.filter(|&index| seen.insert(index)).collect();
        unit
    }

    pub fn check_lengths(&self) -> Result<()> {
        if self.unit.head.overflowed || self.unit.code.overflowed || self.unit.decorations.overflowed {
            refuse!("an instruction would have more than {} words", code::MAX_WORDS);
        }
        Ok(())
    }

    /// Whether the function keeps or compares the address of this slot or global.
    pub fn is_exposed(&mut self, object: Value) -> bool {
        self.exposed.get_or_insert_with(|| exposure::exposed(self.module, self.body)).contains(&object)
    }

    pub fn intern(&mut self, item: Item) -> Id {
        *self.cache.items.entry(item).or_insert_with_key(|item| self.cx.items.intern(item))
    }

    pub fn fresh(&mut self) -> Id {
        self.unit.locals += 1;
        Id::local(self.unit.locals - 1)
    }

    /// Adds an instruction with a result.
    pub fn op(&mut self, op: Op, ty: Ty, operands: &[Word]) -> Val {
        if self.folding {
            let operands: Vec<Word> = words![op as u32].iter().chain(operands).copied().collect();
            return self.constant_op(Op::SpecConstantOp, ty, &operands);
        }
        let id = self.fresh();
        self.unit.code.push_with(op, words![ty, id], operands.iter().copied());
        Val { id, ty }
    }

    /// Adds an instruction with no result.
    pub fn effect(&mut self, op: Op, operands: &[Word]) {
        self.unit.code.push(op, operands);
    }

    /// Adds an instruction of OpenCL.std.
    pub fn extended(&mut self, op: OpenclStd100Op, ty: Ty, operands: &[Word]) -> Val {
        let (set, id) = (self.intern(Item::Import(grammar::OPENCL_STD)), self.fresh());
        self.unit.code.push_with(Op::ExtInst, words![ty, id, set, op as u32], operands.iter().copied());
        Val { id, ty }
    }

    /// The constant for a string. One that cannot be a literal becomes empty.
    pub fn string(&mut self, text: &[u8]) -> Id {
        self.intern(Item::String(if code::is_string(text) { text.into() } else { [].into() }))
    }

    /// Gives `id` a name for people to read, if it can have this one.
    pub fn name(&mut self, id: Id, name: &[u8]) {
        if !name.is_empty() && code::is_string(name) {
            self.unit.names.push_with(Op::Name, words![id], code::string(name));
        }
    }

    /// Decorates `id`. Of a kind that may stand only once, the first is kept.
    pub fn decorate(&mut self, id: Id, kind: Decoration, operands: &[Word]) {
        let may_repeat = matches!(kind, Decoration::FuncParamAttr | Decoration::UserSemantic);
        // These stand once for each level of cache, or for each width of float.
        let is_keyed = matches!(
            kind,
            Decoration::CacheControlLoadINTEL
                | Decoration::CacheControlStoreINTEL
                | Decoration::FunctionRoundingModeINTEL
                | Decoration::FunctionDenormModeINTEL
                | Decoration::FunctionFloatingPointModeINTEL
        );
        if may_repeat || self.decorated.insert((id, kind, operands.first().copied().filter(|_| is_keyed))) {
            if let (
                Decoration::CacheControlLoadINTEL | Decoration::CacheControlStoreINTEL,
                &[level, control],
            ) = (kind, operands)
            {
                self.cache_controls.entry(id).or_default().push((kind, [level, control]));
            }
            let has_ids = operands.iter().any(|word| matches!(word, Word::Id(_)));
            let op = if has_ids { Op::DecorateId } else { Op::Decorate };
            self.unit.decorations.push_with(op, words![id, kind as u32], operands.iter().copied());
        }
    }

    pub fn require(&mut self, capability: Capability, what: &str) -> Result<()> {
        self.unit.needs.capability(self.cx.options, capability, what)
    }

    pub fn require_version(&mut self, version: Version, what: &str) -> Result<()> {
        self.unit.needs.version(self.cx.options, version, what)
    }

    /// Declares a capability that there is a way to do without, if it is allowed.
    pub fn try_capability(&mut self, capability: Capability) -> bool {
        self.unit.needs.try_capability(self.cx.options, capability)
    }

    pub fn try_version(&mut self, version: Version) -> bool {
        self.unit.needs.try_version(self.cx.options, version)
    }

    pub fn try_extension(&mut self, name: &'static str) -> bool {
        self.unit.needs.try_extension(self.cx.options, name)
    }
}
