//! What a module says about its ids before it defines them: names, decorations, entry points and their modes.

use std::ops::Range;

use attrium_ir::cfg::Adjacency;
use rspirv::spirv::{self, AddressingModel, ExecutionModel, Op};
use rustc_hash::FxHashMap;

use super::binary::{Binary, Id, Instruction, Text, split_text};
use super::fault::{Budget, Fault, Result};
use crate::{Options, grammar};

#[derive(Clone, Copy)]
pub struct Decoration<'b> {
    /// The number of a [`spirv::Decoration`], which may be one that is not known.
    pub number: u32,
    pub operands: &'b [u32],
    /// Whether the operands are ids.
    pub has_ids: bool,
    /// The member of a struct that it applies to.
    pub member: Option<u32>,
}

impl Decoration<'_> {
    pub fn kind(&self) -> Option<spirv::Decoration> {
        spirv::Decoration::from_u32(self.number)
    }

    pub fn word(&self) -> Result<u32> {
        self.operands.first().copied().ok_or_else(|| Fault::new("a decoration lacks its operand"))
    }
}

/// What an imported set of extended instructions is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InstructionSet {
    OpenCl,
    /// Debug information, with the version of the non-semantic set if it is that.
    Debug(Option<u32>),
    AuxData,
    /// Another set with no effect on the meaning.
    Ignored,
    Unknown,
}

#[derive(Default)]
pub struct Notes<'b> {
    /// By the index of the target's definition, as are the names.
    decorations: Adjacency<Decoration<'b>>,
    names: FxHashMap<u32, &'b [u32]>,
    pub sets: FxHashMap<Id, InstructionSet>,
    pub entry_points: Vec<Instruction<'b>>,
    pub modes: Vec<Instruction<'b>>,
    pub memory_model: Option<Instruction<'b>>,
    pub source: Option<Instruction<'b>>,
    pub source_extensions: Vec<Text>,
    pub strings: Vec<Text>,
    /// The declarations of alias domains, scopes and lists.
    pub aliasing: Vec<Instruction<'b>>,
    /// The instructions of debug information and of auxiliary data.
    pub descriptions: Vec<Instruction<'b>>,
    /// The instructions from each `OpFunction` to its `OpFunctionEnd`, without that.
    pub functions: Vec<Range<u32>>,
    /// How often each function is called.
    pub calls: FxHashMap<Id, u32>,
}

impl<'b> Notes<'b> {
    pub fn new(binary: &'b Binary, options: &Options) -> Result<Self> {
        let mut reader = Reader {
            binary,
            options,
            notes: Self::default(),
            decorations: Vec::new(),
            groups: FxHashMap::default(),
            function: None,
            budget: Budget::for_words(binary.word_count(), binary.word_count()),
        };
        for index in 0..binary.instruction_count() {
            let inst = binary.instruction(index);
            reader.read(inst).map_err(|fault| fault.at(inst))?;
        }
        if reader.function.is_some() {
            return Err(Fault::new("the module ends within this function").at_index(reader.function));
        }
        let decorations = Adjacency::new(binary.instruction_count() as usize, &reader.decorations);
        Ok(Self { decorations, ..reader.notes })
    }

    /// The decorations of what `inst` defines, and of its members.
    #[inline]
    pub fn decorations(&self, inst: Instruction) -> &[Decoration<'b>] {
        self.decorations.get(inst.index as usize)
    }

    /// The decorations of one kind on what `inst` defines.
    #[inline]
    pub fn all(&self, inst: Instruction, kind: spirv::Decoration) -> impl Iterator<Item = &Decoration<'b>> {
        self.decorations(inst).iter().filter(move |each| each.number == kind as u32 && each.member.is_none())
    }

    #[inline]
    pub fn has(&self, inst: Instruction, kind: spirv::Decoration) -> bool {
        self.all(inst, kind).next().is_some()
    }

    /// The operand of a decoration.
    #[inline]
    pub fn word(&self, inst: Instruction, kind: spirv::Decoration) -> Result<Option<u32>> {
        self.all(inst, kind).next().map(Decoration::word).transpose()
    }

    /// The `OpName` of what `inst` defines, unless that is empty.
    pub fn name(&self, inst: Instruction) -> Option<Text> {
        let (name, _) = split_text(self.names.get(&inst.index)?).ok()?;
        Some(name).filter(|name| !name.is_empty())
    }

    /// The symbol and the linkage that a function or variable is decorated with.
    pub fn linkage(&self, inst: Instruction) -> Result<Option<(Text, spirv::LinkageType)>> {
        let Some(decoration) = self.all(inst, spirv::Decoration::LinkageAttributes).next() else {
            return Ok(None);
        };
        let (name, rest) = split_text(decoration.operands)?;
        let Some(linkage) = rest.first().and_then(|&word| spirv::LinkageType::from_u32(word)) else {
            bail!("its linkage is none of Export, Import and LinkOnceODR");
        };
        Ok(Some((name, linkage)))
    }

    /// The set that an extended instruction is from.
    pub fn set_of(&self, inst: Instruction) -> Option<InstructionSet> {
        let is_extended = matches!(inst.op, Op::ExtInst | Op::ExtInstWithForwardRefsKHR);
        self.sets.get(inst.operands.first().filter(|_| is_extended)?).copied()
    }

    /// The width of a pointer.
    pub fn pointer_bits(&self) -> Result<u32> {
        let Some(model) = self.memory_model else { bail!("word 5: the module has no OpMemoryModel") };
        match model.operands.first().and_then(|&word| AddressingModel::from_u32(word)) {
            Some(AddressingModel::Physical32) => Ok(32),
            Some(AddressingModel::Physical64 | AddressingModel::Logical) => Ok(64),
            _ => Err(Fault::new("this addressing model is not one of kernels").at(model)),
        }
    }
}

struct Reader<'b, 'o> {
    binary: &'b Binary,
    options: &'o Options,
    notes: Notes<'b>,
    decorations: Vec<(u32, Decoration<'b>)>,
    groups: FxHashMap<Id, Vec<Decoration<'b>>>,
    /// Where the function that has not ended began.
    function: Option<u32>,
    budget: Budget,
}

impl<'b> Reader<'b, '_> {
    fn read(&mut self, inst: Instruction<'b>) -> Result {
        let notes = &mut self.notes;
        match inst.op {
            Op::Function => {
                ensure!(self.function.replace(inst.index).is_none(), "the last function has no end")
            }
            Op::FunctionEnd => {
                let Some(start) = self.function.take() else { bail!("no function has begun") };
                notes.functions.push(start..inst.index);
            }
            Op::FunctionCall => *notes.calls.entry(inst.word(0)?).or_default() += 1,
            Op::Extension => {
                let name = inst.text(0)?;
                let name = String::from_utf8_lossy(&name);
                let allowed = self.options.extension(&name) != Some(false);
                ensure!(allowed, "it uses the extension {}, which is not allowed", name.escape_debug());
            }
            Op::ExtInstImport => _ = notes.sets.insert(inst.id, instruction_set(&inst.text(0)?)),
            Op::MemoryModel => notes.memory_model = Some(inst),
            Op::EntryPoint => {
                let is_kernel = inst.word(0)? == ExecutionModel::Kernel as u32;
                ensure!(is_kernel, "this entry point is a shader; only kernels can be translated");
                notes.entry_points.push(inst);
            }
            Op::ExecutionMode | Op::ExecutionModeId => notes.modes.push(inst),
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL => {
                notes.aliasing.push(inst)
            }
            Op::ExtInst | Op::ExtInstWithForwardRefsKHR => {
                if matches!(notes.set_of(inst), Some(InstructionSet::Debug(_) | InstructionSet::AuxData)) {
                    notes.descriptions.push(inst);
                }
            }
            Op::Source => notes.source = Some(inst),
            Op::SourceExtension => notes.source_extensions.push(inst.text(0)?),
            Op::String => notes.strings.push(inst.text(0)?),
            Op::Name => {
                // Some producers leave the names of what they have dropped.
                if let Ok(target) = self.binary.index_of(inst.word(0)?) {
                    notes.names.insert(target, inst.rest(1));
                }
            }
            Op::Decorate | Op::DecorateString | Op::DecorateId => self.decorate(inst, None)?,
            Op::MemberDecorate | Op::MemberDecorateString => self.decorate(inst, Some(inst.word(1)?))?,
            Op::GroupDecorate => {
                inst.rest(1).iter().try_for_each(|&target| self.apply_group(inst.word(0)?, target, None))?;
            }
            Op::GroupMemberDecorate => {
                for &[target, member] in inst.rest(1).as_chunks().0 {
                    self.apply_group(inst.word(0)?, target, Some(member))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn decorate(&mut self, inst: Instruction<'b>, member: Option<u32>) -> Result {
        let position = 1 + usize::from(member.is_some());
        let (number, operands) = (inst.word(position)?, inst.rest(position + 1));
        let decoration = Decoration { number, operands, has_ids: inst.op == Op::DecorateId, member };
        let target = self.binary.definition(inst.word(0)?)?;
        match target.op {
            Op::DecorationGroup => self.groups.entry(target.id).or_default().push(decoration),
            _ => self.decorations.push((target.index, decoration)),
        }
        Ok(())
    }

    fn apply_group(&mut self, group: Id, target: Id, member: Option<u32>) -> Result {
        let target = self.binary.index_of(target)?;
        for &decoration in self.groups.get(&group).into_iter().flatten() {
            // A decoration in a list takes about as much memory as ten operands.
            self.budget.spend(10 + decoration.operands.len())?;
            self.decorations.push((target, Decoration { member, ..decoration }));
        }
        Ok(())
    }
}

fn instruction_set(name: &[u8]) -> InstructionSet {
    match name {
        _ if name == grammar::OPENCL_STD.as_bytes() => InstructionSet::OpenCl,
        _ if name == grammar::AUX_DATA.as_bytes() => InstructionSet::AuxData,
        b"OpenCL.DebugInfo.100" | b"SPIRV.debug" => InstructionSet::Debug(None),
        b"NonSemantic.Shader.DebugInfo.100" => InstructionSet::Debug(Some(100)),
        b"NonSemantic.Shader.DebugInfo.200" => InstructionSet::Debug(Some(200)),
        _ if name.starts_with(b"NonSemantic.") || name == b"DebugInfo" => InstructionSet::Ignored,
        _ => InstructionSet::Unknown,
    }
}
