//! The module that is being built, and what each id outside the functions stands for.

use std::mem;
use std::ops::Range;

use attrium_frontend::text::spell_type;
use attrium_ir::{
    Align, AttrListId, DataLayout, DebugRecordKind, EntityRef, GlobalId, MdId, MdKind, MdRef, Module, Pools,
    Symbol, Type, TypeId, Value,
};
use rspirv::spirv::{BuiltIn, Decoration, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::binary::{Binary, Id, Instruction, is_continuation};
use super::effects::Effects;
use super::fault::{Budget, Fault, Result};
use super::names::Names;
use super::notes::{InstructionSet, Notes};
use crate::Options;

const VECTOR_ALIGNMENTS: &str = "v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024";

/// What an id stands for.
#[derive(Clone, Copy)]
pub enum Entity {
    /// Nothing, or nothing yet.
    None,
    Type(TypeId),
    Value(Value, TypeId),
    /// A constant that IR cannot spell, which each function that uses it computes on entry. The number says
    /// how deep such constants nest in it.
    Deferred(u32),
    /// An address in a built-in variable, of which only loads remain, as calls.
    VariablePointer(VariablePointer),
    /// The value of this built-in vector, whose lanes are asked for where they are used.
    VariableVector(Id),
    /// An image with a sampler, which OpenCL C passes apart.
    SampledImage,
}

#[derive(Clone, Copy)]
pub struct VariablePointer {
    pub builtin: BuiltIn,
    /// What the variable holds.
    pub ty: TypeId,
    pub place: Place,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// So many bytes from the start.
    Offset(u32),
    /// The lane that this integer selects.
    Lane(Id),
}

impl VariablePointer {
    pub fn new(builtin: BuiltIn, ty: TypeId) -> Self {
        Self { builtin, ty, place: Place::Offset(0) }
    }
}

/// How deep a constant nests, and how many elements it has when it is spelled out.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub depth: usize,
    pub elements: u64,
}

/// Where a variable of the source is, from some point on.
#[derive(Clone, Copy)]
pub struct VariablePlace {
    pub kind: DebugRecordKind,
    pub value: Id,
    pub variable: MdRef,
    pub expression: MdRef,
    pub location: MdRef,
}

/// A body to lower.
pub struct Definition {
    pub global: GlobalId,
    /// From its `OpFunction` to its `OpFunctionEnd`, without that.
    pub instructions: Range<u32>,
    /// Whether it is a kernel that only calls that function.
    pub is_wrapper: bool,
}

pub struct Context<'b> {
    pub binary: &'b Binary,
    pub notes: &'b Notes<'b>,
    pub options: &'b Options,
    pub module: Module,
    /// By the index of the definition.
    pub entities: Vec<Entity>,
    /// `size_t`
    pub size_type: TypeId,
    /// The attributes of a built-in function, indexed by [`Effects`].
    pub builtin_attributes: [AttrListId; Effects::ALL.len()],
    pub decorations_kind: MdKind,
    /// The `UserSemantic` strings of each member of a struct.
    pub member_annotations: FxHashMap<(TypeId, u32), Vec<Symbol>>,
    pub global_annotations: Vec<(GlobalId, Symbol)>,
    /// The functions that the module defines for others.
    pub exported: FxHashSet<Symbol>,
    pub imports_intrinsics: bool,
    /// The node for each alias domain, scope and list.
    pub alias_nodes: FxHashMap<Id, MdId>,
    /// By the index of an instruction, its place in the source. Empty if there is no debug information.
    pub locations: Vec<MdRef>,
    /// By the index of a `DebugDeclare` or a `DebugValue`, what it says.
    pub variable_places: FxHashMap<u32, VariablePlace>,
    /// The instruction that declares each global.
    pub global_origins: Vec<u32>,
    pub global_names: Names,
    pub struct_names: Names,
    pub type_depths: FxHashMap<TypeId, usize>,
    pub extents: FxHashMap<Value, Extent>,
    pub budget: Budget,
}

impl<'b> Context<'b> {
    pub fn new(file: &str, binary: &'b Binary, notes: &'b Notes<'b>, options: &'b Options) -> Result<Self> {
        let bits = notes.pointer_bits()?;
        let (triple, pointers) = if bits == 32 { ("spir", "p:32:32-") } else { ("spir64", "") };
        let layout = DataLayout::parse(&format!("e-{pointers}i64:64-{VECTOR_ALIGNMENTS}-G1"));
        let mut module = Module { layout: layout.expect("the layout is well-formed"), ..Module::default() };
        module.source_filename = module.pools.intern_symbol(file);
        module.triple = module.pools.intern_symbol(format!("{triple}-unknown-unknown"));
        Ok(Self {
            binary,
            notes,
            options,
            entities: vec![Entity::None; binary.instruction_count() as usize],
            size_type: module.pools.int_type(bits),
            builtin_attributes: Effects::ALL.map(|effects| effects.attributes(&module.pools)),
            decorations_kind: module.metadata.intern_kind(module.pools.intern_symbol("spirv.Decorations")),
            module,
            member_annotations: FxHashMap::default(),
            global_annotations: Vec::new(),
            exported: FxHashSet::default(),
            imports_intrinsics: false,
            alias_nodes: FxHashMap::default(),
            locations: Vec::new(),
            variable_places: FxHashMap::default(),
            global_origins: Vec::new(),
            global_names: Names::default(),
            struct_names: Names::default(),
            type_depths: FxHashMap::default(),
            extents: FxHashMap::default(),
            budget: Budget::for_words(binary.word_count(), binary.word_count()),
        })
    }

    /// Translates everything but the bodies of functions, and returns those.
    pub fn declare(&mut self) -> Result<Vec<Definition>> {
        self.check_spec_constants()?;
        // A constant may hold a function's address before that has a type.
        let plan = self.plan_functions()?;
        let (mut start, end) = (0, self.binary.instruction_count());
        for function in self.notes.functions.iter().chain([&(end..end)]) {
            self.declare_section(start..function.start)?;
            start = function.end + 1;
        }
        let definitions = self.declare_functions(&plan)?;
        self.describe_kernels(&plan.kernels)?;
        self.name_internal_globals();
        self.declare_aliasing()?;
        if self.options.preserves_auxiliary_data {
            self.restore_auxiliary_data()?;
        }
        Ok(definitions)
    }

    /// Declares each instruction after those that it uses. A decoration may name a later constant, and in
    /// llvm-spirv's output so may another constant.
    fn declare_section(&mut self, section: Range<u32>) -> Result {
        let mut is_entered = vec![false; section.len()];
        let mut stack: Vec<(u32, bool)> = section.clone().rev().map(|index| (index, false)).collect();
        while let Some((index, is_ready)) = stack.pop() {
            let inst = self.binary.instruction(index);
            if is_ready {
                self.declare_one(inst).map_err(|fault| fault.at(inst))?;
            } else if !mem::replace(&mut is_entered[(index - section.start) as usize], true)
                && !self.is_ignored(inst)
            {
                stack.push((index, true));
                let used = self.uses(inst).filter_map(|id| self.binary.index_of(id).ok());
                stack.extend(used.filter(|used| section.contains(used)).map(|used| (used, false)));
            }
        }
        Ok(())
    }

    /// What must be declared before `inst`. A pointer type needs no pointee, which is how types form circles.
    fn uses(&self, inst: Instruction<'b>) -> impl Iterator<Item = Id> {
        let inner = match (inst.op, inst.operands.first().and_then(|&word| Op::from_u32(word))) {
            (Op::SpecConstantOp, Some(op)) => Instruction { op, operands: inst.rest(1), ..inst },
            (Op::TypePointer, _) => Instruction { operands: &[], ..inst },
            _ => inst,
        };
        let operands = inner.classified().filter(|operand| operand.1).map(|operand| operand.0);
        let decorations = self.notes.decorations(inst).iter().filter(|decoration| decoration.has_ids);
        let in_decorations = decorations.flat_map(|decoration| decoration.operands.iter().copied());
        operands.chain(in_decorations).chain([inst.ty]).chain(self.pointee_id(inst.ty))
    }

    fn declare_one(&mut self, inst: Instruction<'b>) -> Result {
        self.entities[inst.index as usize] = match inst.op {
            Op::Variable | Op::UntypedVariableKHR => self.declare_variable(inst)?,
            // Only types have a result and no result type.
            _ if inst.id != 0 && inst.ty == 0 => Entity::Type(self.declare_type(inst)?),
            _ => self.declare_constant(inst)?,
        };
        Ok(())
    }

    /// Whether `inst` was read as a note or with another instruction, or may be dropped.
    #[inline]
    pub fn is_ignored(&self, inst: Instruction) -> bool {
        use Op::*;
        match inst.op {
            Nop
            | Line
            | NoLine
            | SelectionMerge
            | Capability
            | Extension
            | ExtInstImport
            | MemoryModel
            | EntryPoint
            | ExecutionMode
            | ExecutionModeId
            | Source
            | SourceContinued
            | SourceExtension
            | String
            | Name
            | MemberName
            | ModuleProcessed
            | Decorate
            | DecorateId
            | DecorateString
            | MemberDecorate
            | MemberDecorateString
            | DecorationGroup
            | GroupDecorate
            | GroupMemberDecorate
            | TypeForwardPointer
            | AsmTargetINTEL
            | AliasDomainDeclINTEL
            | AliasScopeDeclINTEL
            | AliasScopeListDeclINTEL => true,
            ExtInst | ExtInstWithForwardRefsKHR => !matches!(
                self.notes.set_of(inst),
                None | Some(InstructionSet::OpenCl | InstructionSet::Unknown)
            ),
            op => is_continuation(op),
        }
    }

    #[inline]
    pub fn pools(&self) -> &Pools {
        &self.module.pools
    }

    #[inline]
    pub fn entity(&self, id: Id) -> Result<Entity> {
        Ok(self.entities[self.binary.index_of(id)? as usize])
    }

    /// Whether `value` is a constant, and not one that stands for what a function has yet to import.
    pub fn is_constant(&self, value: Value) -> bool {
        value.as_global().map_or(value.is_constant(), |global| global.index() < self.module.globals.len())
    }

    /// The value of an integer constant.
    pub fn number(&self, id: Id) -> Result<u64> {
        let number = match self.entity(id)? {
            Entity::Value(value, _) => self.pools().as_unsigned(value),
            _ => None,
        };
        number.ok_or_else(|| Fault::new(format!("%{id} is not an integer constant")))
    }

    pub fn small_number(&self, id: Id) -> Result<u32> {
        u32::try_from(self.number(id)?).map_err(|_| Fault::new(format!("%{id} is too large")))
    }

    /// The alignment that what `inst` defines is decorated with.
    pub fn alignment(&self, inst: Instruction) -> Result<Option<Align>> {
        let by_id = self.notes.word(inst, Decoration::AlignmentId)?.map(|id| self.number(id)).transpose()?;
        let bytes = by_id.or(self.notes.word(inst, Decoration::Alignment)?.map(u64::from));
        bytes.map_or(Ok(None), alignment_of)
    }

    pub fn size_of(&self, ty: TypeId) -> Result<u64> {
        let size = self.module.layout.alloc_size(self.pools(), ty);
        size.ok_or_else(|| Fault::new(format!("{} has no size", self.spell(ty))))
    }

    /// A vector's length; `None` for another type.
    #[inline]
    pub fn lanes(&self, ty: TypeId) -> Option<u32> {
        self.pools().lanes(ty)
    }

    pub fn vector_type(&self, element: TypeId, len: u32) -> TypeId {
        self.pools().intern_type(Type::Vector { element, len, scalable: false })
    }

    /// `element`, or a vector of them if `shape` is a vector.
    pub fn shaped(&self, element: TypeId, shape: TypeId) -> TypeId {
        self.lanes(shape).map_or(element, |len| self.vector_type(element, len))
    }

    /// The width of a number, or of each in a vector.
    pub fn scalar_bits(&self, ty: TypeId) -> Result<u32> {
        match *self.pools().ty(self.pools().scalar_type(ty)) {
            Type::Int(bits) => Ok(bits),
            Type::Float(kind) => Ok(kind.bits()),
            _ => bail!("expected numbers, got {}", self.spell(ty)),
        }
    }

    #[cold]
    pub fn spell(&self, ty: TypeId) -> String {
        format!("{:.100}", spell_type(self.pools(), ty))
    }
}

/// Producers write zero for no alignment.
pub fn alignment_of(bytes: u64) -> Result<Option<Align>> {
    let align = Align::from_bytes(bytes);
    ensure!(bytes == 0 || align.is_some(), "the alignment {bytes} is not a power of two up to 2^32");
    Ok(align)
}
