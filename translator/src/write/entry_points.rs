//! Kernels as entry points, with their execution modes, and what else a module says of itself.

use attrium_ir::{GlobalId, Module, Type};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, ExecutionMode, FunctionControl, Op, SourceLanguage};

use super::Result;
use super::builder::{Builder, Unit};
use super::code::{self, Code, Id, Word};
use super::constants::Words;
use super::decorations::{FIRST_EXTENSION, literal_operands};
use super::items::Item;
use super::metadata::Operands;
use crate::Version;

/// The operands of `OpSource`.
pub fn source(module: &Module) -> [u32; 2] {
    let first_pair = |name| Operands::named(module, name).find_map(|pair| Some([pair.int(0)?, pair.int(1)?]));
    let version =
        |[major, minor]: [u32; 2]| major.wrapping_mul(100_000).wrapping_add(minor.wrapping_mul(1000));
    let is_known = |source: &[u32; 2]| source[0] <= SourceLanguage::CPP_for_OpenCL as u32;
    first_pair("spirv.Source")
        .filter(is_known)
        .or_else(|| Some([SourceLanguage::CPP_for_OpenCL as u32, version(first_pair("opencl.cxx.version")?)]))
        .or_else(|| match first_pair("opencl.ocl.version")? {
            // OpenCL C has no such version.
            [2, 1] => Some([SourceLanguage::OpenCL_CPP as u32, version([2, 1])]),
            pair => Some([SourceLanguage::OpenCL_C as u32, version(pair)]),
        })
        .unwrap_or([SourceLanguage::Unknown as u32, 0])
}

pub struct EntryPoint {
    pub kernel: GlobalId,
    /// The kernel, or a function that calls it.
    pub function: Id,
    pub modes: Code,
    /// The types of its arguments in the source, in strings that consumers know.
    pub strings: Vec<Id>,
    /// What it needs, and the code of the function that calls the kernel, if there is one.
    pub unit: Unit,
}

impl Builder<'_> {
    /// The entry point for this kernel. `listed` are its entries in `!spirv.ExecutionMode`.
    pub fn entry_point(
        mut self,
        is_called: bool,
        forbids_contraction: bool,
        listed: &[Operands<'_>],
    ) -> Result<EntryPoint> {
        let name = self.module.name(self.global);
        if name.is_empty() || !code::is_string(name) {
            refuse!("a kernel needs a name, in UTF-8");
        }
        let function = if is_called { self.wrapper()? } else { self.intern(Item::Global(self.global)) };
        let mut modes = self.attached_modes()?;
        for &entry in listed {
            modes.extend(self.listed_mode(entry)?);
        }
        if forbids_contraction {
            modes.push((ExecutionMode::ContractionOff, Words::new()));
        }
        let (mut code, mut seen) = (Code::default(), rustc_hash::FxHashSet::default());
        for (mode, operands) in modes {
            // The modes for floats stand once for each width, the others once.
            let width = operands.first().copied().filter(|_| float_mode_capability(mode).is_some());
            if seen.insert((mode, width)) {
                code.push_with(Op::ExecutionMode, words![function, mode as u32], operands);
            }
        }
        let strings = ["kernel_arg_type", "kernel_arg_type_qual"]
            .into_iter()
            .filter_map(|kind| self.argument_string(kind))
            .collect();
        Ok(EntryPoint { kernel: self.global, function, modes: code, strings, unit: self.finish() })
    }

    /// An entry point cannot be called, so a kernel that is called becomes the callee of a new one.
    fn wrapper(&mut self) -> Result<Id> {
        let (ty, (result, params)) = (self.signature(self.global)?, self.signature_parts(self.global)?);
        let (id, label) = (self.fresh(), self.fresh());
        self.effect(Op::Function, words![result, id, FunctionControl::NONE.bits(), ty]);
        let mut call = Words::from_slice(words![self.intern(Item::Global(self.global))]);
        self.values = params.iter().map(|&param| self.op(Op::FunctionParameter, param, &[])).collect();
        call.extend(self.values.iter().map(|&param| Word::from(param)));
        if let Some(function) = self.module[self.global].function() {
            self.decorate_function(id, function)?;
        }
        self.start_block(label);
        self.op(Op::FunctionCall, result, &call);
        self.effect(Op::Return, &[]);
        self.effect(Op::FunctionEnd, &[]);
        Ok(id)
    }

    fn argument_string(&mut self, kind: &str) -> Option<Id> {
        let list = self.cx.kinds.attachment(self.module, self.global, kind);
        let mut text = [kind.as_bytes(), b".", self.module.name(self.global), b"."].concat();
        for index in 0..list.len() {
            text.extend(list.string(index)?.iter().chain(b","));
        }
        (list.len() > 0 && code::is_string(&text)).then(|| self.intern(Item::String(text.into())))
    }

    /// The modes that OpenCL C's attributes ask for.
    fn attached_modes(&mut self) -> Result<Vec<(ExecutionMode, Words)>> {
        let (cx, kernel) = (self.cx, self.global);
        let attached = |name| cx.kinds.attachment(cx.module, kernel, name);
        let mut modes = Vec::new();
        for (name, mode) in [
            ("reqd_work_group_size", ExecutionMode::LocalSize),
            ("work_group_size_hint", ExecutionMode::LocalSizeHint),
        ] {
            match attached(name).ints_from(0) {
                Some(sizes) if sizes.is_empty() => {}
                Some(sizes) if sizes.len() <= 3 && !sizes.contains(&0) => {
                    modes.push((mode, sizes.into_iter().chain([1, 1]).take(3).map(Word::from).collect()));
                }
                _ => refuse!("`!{name}` must have one to three sizes above zero"),
            }
        }
        if let Some(size) =
            attached("intel_reqd_sub_group_size").int(0).or(attached("reqd_sub_group_size").int(0))
        {
            self.require(Capability::SubgroupDispatch, "a required size of subgroup")?;
            modes.push((ExecutionMode::SubgroupSize, words![size][..].into()));
        }
        if let Some(ty) =
            attached("vec_type_hint").constant(0).and_then(|value| self.module.constant_type(value))
        {
            let lanes = if let Type::Vector { len, .. } = *self.pools.ty(ty) { len } else { 0 };
            let scalar = match *self.pools.ty(self.pools.scalar_type(ty)) {
                Type::Int(bits @ (8 | 16 | 32 | 64)) => Some(bits.ilog2() - 3),
                Type::Float(kind) if kind.bits() <= 64 => Some(kind.bits().ilog2()),
                _ => None,
            };
            modes.extend(
                scalar.map(|scalar| (ExecutionMode::VecTypeHint, words![lanes << 16 | scalar][..].into())),
            );
        }
        Ok(modes)
    }

    /// A mode given by its number and its operands. One of an extension that is not allowed is left
    /// out, unless it changes what is computed.
    fn listed_mode(&mut self, entry: Operands<'_>) -> Result<Option<(ExecutionMode, Words)>> {
        use ExecutionMode::*;
        let number = entry.int(1).unwrap_or(0);
        // Metadata has only constants, for which the forms with literals serve.
        let mode = ExecutionMode::from_u32(number).map(|mode| match mode {
            LocalSizeId => LocalSize,
            LocalSizeHintId => LocalSizeHint,
            SubgroupsPerWorkgroupId => SubgroupsPerWorkgroup,
            _ => mode,
        });
        let operands = mode.and_then(|mode| literal_operands(&Operand::ExecutionMode(mode), entry, 2));
        let is_allowed = match (mode, &operands) {
            (Some(LocalSize), Some(sizes)) if !sizes.contains(&Word::Literal(0)) => true,
            (Some(LocalSizeHint | VecTypeHint | ContractionOff), Some(_)) => true,
            (Some(mode @ (Initializer | Finalizer)), Some(_)) => {
                self.require_version(Version::V1_1, &format!("the execution mode {mode:?}")).map(|()| true)?
            }
            (Some(mode @ (SubgroupSize | SubgroupsPerWorkgroup)), Some(_)) => self
                .require(Capability::SubgroupDispatch, &format!("the execution mode {mode:?}"))
                .map(|()| true)?,
            (Some(mode), Some(width)) if let Some(capability) = float_mode_capability(mode) => match mode {
                _ if !matches!(width[..], [Word::Literal(16 | 32 | 64)]) => false,
                // Every kernel has these unless it says otherwise.
                RoundingModeRTE | SignedZeroInfNanPreserve | FloatingPointModeIEEEINTEL => {
                    self.try_capability(capability)
                }
                _ => self.require(capability, &format!("the execution mode {mode:?}")).map(|()| true)?,
            },
            _ if number < FIRST_EXTENSION => {
                refuse!("execution mode {number} is none of a kernel, or has the wrong operands")
            }
            (Some(mode), Some(_)) => self.try_vendor_capability(&Operand::ExecutionMode(mode)),
            _ => false,
        };
        Ok(mode.zip(operands).filter(|_| is_allowed))
    }
}

fn float_mode_capability(mode: ExecutionMode) -> Option<Capability> {
    Some(match mode {
        ExecutionMode::DenormPreserve => Capability::DenormPreserve,
        ExecutionMode::DenormFlushToZero => Capability::DenormFlushToZero,
        ExecutionMode::SignedZeroInfNanPreserve => Capability::SignedZeroInfNanPreserve,
        ExecutionMode::RoundingModeRTE => Capability::RoundingModeRTE,
        ExecutionMode::RoundingModeRTZ => Capability::RoundingModeRTZ,
        ExecutionMode::RoundingModeRTPINTEL | ExecutionMode::RoundingModeRTNINTEL => {
            Capability::RoundToInfinityINTEL
        }
        ExecutionMode::FloatingPointModeALTINTEL | ExecutionMode::FloatingPointModeIEEEINTEL => {
            Capability::FloatingPointModeINTEL
        }
        _ => return None,
    })
}
