//! The metadata by which OpenCL's tools know a module's source and each kernel's arguments and modes.

use attrium_ir::metadata::NamedMetadata;
use attrium_ir::{AttrKind, ConstantKind, FloatKind, GlobalId, MdRef, Type, TypeId};
use rspirv::spirv::{Decoration, ExecutionMode, Op, SourceLanguage};
use rustc_hash::FxHashMap;

use super::binary::{Id, Instruction};
use super::builtins::source_name;
use super::context::{Context, Entity};
use super::fault::Result;
use super::functions::Kernel;
use crate::opencl::opaque;

/// The modes that clang attaches to a kernel, each with the attachment's name.
const ATTACHED_MODES: [(ExecutionMode, &str); 11] = [
    (ExecutionMode::LocalSize, "reqd_work_group_size"),
    (ExecutionMode::LocalSizeId, "reqd_work_group_size"),
    (ExecutionMode::LocalSizeHint, "work_group_size_hint"),
    (ExecutionMode::LocalSizeHintId, "work_group_size_hint"),
    (ExecutionMode::SubgroupSize, "intel_reqd_sub_group_size"),
    (ExecutionMode::MaxWorkgroupSizeINTEL, "max_work_group_size"),
    (ExecutionMode::MaxWorkDimINTEL, "max_global_work_dim"),
    (ExecutionMode::NoGlobalOffsetINTEL, "no_global_work_offset"),
    (ExecutionMode::NumSIMDWorkitemsINTEL, "num_simd_work_items"),
    (ExecutionMode::SchedulerTargetFmaxMhzINTEL, "scheduler_target_fmax_mhz"),
    (ExecutionMode::VecTypeHint, "vec_type_hint"),
];

impl<'b> Context<'b> {
    pub(super) fn describe_kernels(&mut self, kernels: &[Kernel<'b>]) -> Result {
        // llvm-spirv keeps the source's spelling of the types in strings: `kernel_arg_type.NAME.int*,float,`.
        let strings = self.notes.strings.iter().filter(|text| text.starts_with(b"kernel_arg_type"));
        let split = |text: &'b [u8]| Some(text.split_at(text.iter().rposition(|&byte| byte == b'.')? + 1));
        let spellings: FxHashMap<&[u8], &[u8]> = strings.filter_map(|text| split(text)).collect();
        let mut by_entry: FxHashMap<Id, Vec<GlobalId>> = FxHashMap::default();
        for kernel in kernels {
            self.describe_arguments(kernel, &spellings).map_err(|fault| fault.at(kernel.function))?;
            by_entry.entry(kernel.entry).or_default().push(kernel.global);
        }
        let mut modes = Vec::new();
        for &mode in &self.notes.modes {
            for &kernel in mode.operands.first().and_then(|entry| by_entry.get(entry)).into_iter().flatten() {
                modes.push(self.describe_mode(kernel, mode).map_err(|fault| fault.at(mode))?);
            }
        }
        self.describe_source(modes);
        Ok(())
    }

    fn describe_arguments(&mut self, kernel: &Kernel, spellings: &FxHashMap<&[u8], &[u8]>) -> Result {
        const KINDS: [&str; 6] = ["addr_space", "access_qual", "type", "base_type", "type_qual", "name"];
        let parameters: Vec<Instruction> = self.parameters(kernel.function).collect();
        let described =
            (0..).zip(&parameters).map(|(at, &each)| self.describe_argument(kernel.global, at, each));
        let described = described.collect::<Result<Vec<_>>>()?;
        for (column, kind) in KINDS.into_iter().enumerate() {
            let kind = format!("kernel_arg_{kind}");
            let key = [kind.as_bytes(), b".", self.module.name(kernel.global), b"."].concat();
            let spelled = spellings.get(&key[..]).map(|list| split_types(list));
            let operands: Vec<MdRef> = match spelled.filter(|types| types.len() == parameters.len()) {
                Some(types) => types.into_iter().map(|text| self.md_text(text)).collect(),
                None => described.iter().map(|row| row[column]).collect(),
            };
            let bytes = operands
                .iter()
                .filter_map(|each| each.as_string())
                .map(|text| self.pools().bytes(text).len());
            self.budget.spend(bytes.sum::<usize>() / 4)?;
            self.attach(kernel.global, &kind, &operands);
        }
        Ok(())
    }

    fn describe_argument(
        &self,
        kernel: GlobalId,
        position: usize,
        parameter: Instruction,
    ) -> Result<[MdRef; 6]> {
        let (pools, ty) = (self.pools(), self.ty(parameter.ty)?);
        let list = self.module[kernel].function().map(|function| function.attributes).unwrap_or_default();
        let attributes = pools.param_attrs(list, position);
        let (opaque, access) = match opaque::target_parts(pools, ty) {
            Some((name @ ("Image" | "Pipe"), _, ints)) => (name, ints.last()),
            _ => ("", None),
        };
        let (space, name) = match attributes.ty(AttrKind::ByVal) {
            Some(value) => (0, source_name(pools, value, true)),
            None => {
                let space = pools.address_space(ty).unwrap_or(access.is_some().into());
                (space, self.argument_type(parameter.ty, !attributes.has(AttrKind::ZExt))?)
            }
        };
        let access =
            access.and_then(|&access| ["read_only", "write_only", "read_write"].get(access as usize));
        let qualifiers = [
            (attributes.has(AttrKind::NoAlias), "restrict"),
            (self.notes.has(parameter, Decoration::Volatile), "volatile"),
            (opaque == "Pipe", "pipe"),
        ];
        let qualifiers: Vec<&str> = qualifiers.iter().filter(|each| each.0).map(|each| each.1).collect();
        Ok([
            self.md_int(space),
            self.md_text(access.unwrap_or(&"none")),
            self.md_text(&name),
            self.md_text(&name),
            self.md_text(qualifiers.join(" ")),
            self.md_text(self.notes.name(parameter).unwrap_or_default()),
        ])
    }

    fn argument_type(&self, id: Id, is_signed: bool) -> Result<String> {
        Ok(match self.pointee_id(id) {
            Some(pointee) => source_name(self.pools(), self.ty(pointee)?, true) + "*",
            None => source_name(self.pools(), self.ty(id)?, is_signed),
        })
    }

    /// Attaches the mode if clang would, and returns its entry in `!spirv.ExecutionMode`.
    fn describe_mode(&mut self, kernel: GlobalId, inst: Instruction) -> Result<Vec<MdRef>> {
        self.budget.spend(inst.operands.len())?;
        let operand = |&word: &u32| match inst.op {
            Op::ExecutionMode => Ok(self.md_int(word)),
            _ => match self.entity(word)? {
                Entity::Type(_) => Ok(self.md_type(self.value_type(word)?)),
                _ => self.small_number(word).map(|number| self.md_int(number)),
            },
        };
        let (mode, operands) = (inst.word(1)?, inst.rest(2).iter().map(operand).collect::<Result<Vec<_>>>()?);
        match ATTACHED_MODES.iter().find(|entry| entry.0 as u32 == mode) {
            Some((ExecutionMode::VecTypeHint, kind)) => {
                let ty = self.hinted_type(inst.word(2)?)?;
                let is_int = self.pools().int_bits(self.pools().scalar_type(ty)).is_some();
                self.attach(kernel, kind, &[self.md_type(ty), self.md_int(is_int.into())]);
            }
            Some((_, kind)) => self.attach(kernel, kind, &operands),
            None => {}
        }
        Ok([MdRef::constant(kernel.into()), self.md_int(mode)].into_iter().chain(operands).collect())
    }

    /// Metadata holds a type as a value of it.
    fn md_type(&self, ty: TypeId) -> MdRef {
        MdRef::constant(self.pools().intern_constant(ty, ConstantKind::Poison))
    }

    fn hinted_type(&self, hint: u32) -> Result<TypeId> {
        let element = match hint & 0xffff {
            kind @ 0..=3 => self.pools().int_type(8 << kind),
            4 => self.pools().intern_type(Type::Float(FloatKind::Half)),
            5 => TypeId::FLOAT,
            6 => TypeId::DOUBLE,
            kind => bail!("no type has the number {kind}"),
        };
        Ok(if hint >> 16 > 1 { self.vector_type(element, hint >> 16) } else { element })
    }

    fn describe_source(&mut self, modes: Vec<Vec<MdRef>>) {
        let ints =
            |numbers: &[u32]| vec![numbers.iter().map(|&number| self.md_int(number)).collect::<Vec<_>>()];
        let first_two =
            |inst: Option<Instruction>| inst.and_then(|inst| inst.operands.first_chunk().copied());
        let [language, version] = first_two(self.notes.source).unwrap_or([0, 0]);
        let is_opencl_c = language == SourceLanguage::OpenCL_C as u32 && version != 0;
        let opencl = if is_opencl_c { [version / 100_000, version % 100_000 / 1000] } else { [2, 0] };
        let (tool, tool_version) = self.binary.generator();
        let short = |number: u32| MdRef::constant(self.pools().int(TypeId::I16, number.into()));
        let is_off =
            |mode: &Instruction| mode.operands.get(1) == Some(&(ExecutionMode::ContractionOff as u32));
        let lists = [
            ("spirv.MemoryModel", Some(ints(&first_two(self.notes.memory_model).unwrap_or_default()))),
            ("spirv.Source", Some(ints(&[language, version]))),
            ("spirv.Generator", Some(vec![vec![short(tool), short(tool_version)]])),
            ("spirv.ExecutionMode", Some(modes).filter(|modes| !modes.is_empty())),
            ("opencl.enable.FP_CONTRACT", (!self.notes.modes.iter().any(is_off)).then(Vec::new)),
            ("opencl.spir.version", Some(ints(if opencl[0] < 2 { &[1, 2] } else { &[2, 0] }))),
            ("opencl.ocl.version", Some(ints(&opencl))),
            (
                "opencl.used.extensions",
                Some(vec![self.notes.source_extensions.iter().map(|name| self.md_text(name)).collect()]),
            ),
        ];
        for (name, lists) in lists.into_iter().filter_map(|(name, lists)| Some((name, lists?))) {
            let nodes = lists.iter().map(|list| self.module.metadata.add_tuple(list)).collect();
            self.module
                .metadata
                .named
                .push(NamedMetadata { name: self.module.pools.intern_symbol(name), nodes });
        }
    }
}

/// The types in a list where a comma ends each, and may also stand between a template's arguments.
fn split_types(list: &[u8]) -> Vec<&[u8]> {
    let mut depth = 0;
    let mut types: Vec<&[u8]> = list
        .split(|&byte| {
            depth += i32::from(byte == b'<') - i32::from(byte == b'>');
            byte == b',' && depth == 0
        })
        .collect();
    types.pop();
    types
}
