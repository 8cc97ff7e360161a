//! What a kernel's metadata asks of the way that it runs.

use attrium_ir::{Attachment, Body, GlobalId, InstId, MdRef, Module};

use crate::error::{Result, unsupported};
use crate::mir::Rounding;

/// SPIR-V's execution modes that are hints, or that ask for what the code does anyway.
const HARMLESS: [u64; 19] =
    [17, 18, 30, 31, 38, 39, 4459, 4461, 4462, 5623, 5893, 5894, 5895, 5896, 5903, 6028, 6461, 6462, 6463];
const ROUNDING_MODES: [(u64, Rounding); 3] =
    [(4463, Rounding::Zero), (5620, Rounding::Up), (5621, Rounding::Down)];
const SUBGROUP_SIZE: u64 = 35;
const FLUSH_TO_ZERO: u64 = 4460;

/// SPIR-V's decorations that change what an instruction computes.
const SATURATED_CONVERSION: u64 = 28;
const ROUNDING_MODE: u64 = 39;
/// Its decorations of a function that set a rounding mode, a mode for denormals, or the alternative arithmetic.
const FUNCTION_MODES: [u64; 3] = [5822, 5823, 6080];

pub struct Modes {
    pub lanes: u32,
    pub group_size: Option<[u32; 3]>,
    /// Whether a driver must refuse a launch whose work-groups differ in size.
    pub has_uniform_groups: bool,
    /// The widths of floating point that do not round to nearest.
    rounding: Vec<(u64, Rounding)>,
}

fn numbers(module: &Module, operands: &[MdRef]) -> Vec<u64> {
    operands.iter().map_while(|operand| module.pools.as_unsigned(operand.as_constant()?)).collect()
}

fn attached<'m>(module: &'m Module, mut all: impl Iterator<Item = Attachment>, name: &str) -> &'m [MdRef] {
    let found =
        all.find(|attachment| module.pools.bytes(module.metadata.kinds[attachment.kind]) == name.as_bytes());
    found.and_then(|found| module.metadata.tuple(found.node)).unwrap_or_default()
}

fn decorations(module: &Module, all: impl Iterator<Item = Attachment>) -> impl Iterator<Item = Vec<u64>> {
    let lists = attached(module, all, "spirv.Decorations").iter();
    lists.filter_map(|list| Some(numbers(module, module.metadata.tuple(list.as_node()?)?)))
}

/// Each execution mode in the module: its kernel, and its number and operands.
fn execution_modes(module: &Module) -> impl Iterator<Item = (GlobalId, Vec<u64>)> {
    module.metadata.named_nodes(&module.pools, "spirv.ExecutionMode").iter().filter_map(|&node| {
        let (kernel, rest) = module.metadata.tuple(node)?.split_first()?;
        Some((kernel.as_constant()?.as_global()?, numbers(module, rest)))
    })
}

/// Whether some floating point in the module may round in another way than to nearest.
pub fn has_directed_rounding(module: &Module) -> bool {
    let is_directed = |mode: &u64| ROUNDING_MODES.iter().any(|known| known.0 == *mode);
    let mut attachments = module.definitions().flat_map(|(_, body)| body.all_attachments());
    execution_modes(module).any(|(_, mode)| mode.first().is_some_and(is_directed))
        || attachments.any(|entry| {
            decorations(module, [entry.1].into_iter()).any(|it| it.first() == Some(&ROUNDING_MODE))
        })
}

/// Refuses a function that has modes of its own.
pub fn check_function(module: &Module, function: GlobalId) -> Result<()> {
    let mut all = decorations(module, module[function].attachments.iter().copied());
    match all.any(|decoration| decoration.first().is_some_and(|number| FUNCTION_MODES.contains(number))) {
        true => unsupported("a function with a floating-point mode of its own"),
        false => Ok(()),
    }
}

impl Modes {
    pub fn of(module: &Module, kernel: GlobalId, default_lanes: u32) -> Result<Self> {
        let attached =
            |name| numbers(module, attached(module, module[kernel].attachments.iter().copied(), name));
        let (mut lanes, mut rounding) = (attached("intel_reqd_sub_group_size").first().copied(), Vec::new());
        for (_, mode) in execution_modes(module).filter(|mode| mode.0 == kernel) {
            match mode[..] {
                [number, ..] if HARMLESS.contains(&number) => {}
                [SUBGROUP_SIZE, size] => lanes = Some(size),
                [number, bits] if let Some(known) = ROUNDING_MODES.iter().find(|known| known.0 == number) => {
                    rounding.push((bits, known.1));
                }
                [FLUSH_TO_ZERO, ..] => return unsupported("a kernel that must flush denormals to zero"),
                [number, ..] => {
                    return unsupported(format_args!("a kernel with SPIR-V's execution mode {number}"));
                }
                [] => return unsupported("a kernel with an execution mode that is no number"),
            }
        }
        let lanes = match lanes.unwrap_or(default_lanes.into()) {
            lanes @ (16 | 32) => lanes as u32,
            other => {
                return unsupported(format_args!("for a subgroup size of {other}: Xe-HPC has 16 and 32"));
            }
        };
        let sizes = attached("reqd_work_group_size");
        let group_size =
            (!sizes.is_empty()).then(|| [0, 1, 2].map(|axis| sizes.get(axis).map_or(1, |&size| size as u32)));
        let pools = &module.pools;
        let uniform = module[kernel].function().and_then(|function| {
            let attributes = pools.function_attrs(function.attributes);
            attributes.string(pools.find_symbol("uniform-work-group-size")?)
        });
        let has_uniform_groups = uniform.is_some_and(|value| pools.bytes(value) != b"false");
        Ok(Self { lanes, group_size, has_uniform_groups, rounding })
    }

    /// How an instruction rounds a result of this many bits.
    pub fn rounding(&self, module: &Module, body: &Body, inst: InstId, bits: u64) -> Result<Rounding> {
        let mut rounding =
            self.rounding.iter().find(|mode| mode.0 == bits).map(|mode| mode.1).unwrap_or_default();
        for decoration in decorations(module, body.attachments(inst)) {
            match decoration[..] {
                [ROUNDING_MODE, mode @ ..4] => {
                    rounding =
                        [Rounding::Nearest, Rounding::Zero, Rounding::Up, Rounding::Down][mode as usize];
                    if bits == 0 && rounding != Rounding::Zero {
                        return unsupported(
                            "a rounding mode on a result that is no floating point: use `convert_`",
                        );
                    }
                }
                [SATURATED_CONVERSION | ROUNDING_MODE, ..] => {
                    return unsupported("this decoration: use `convert_`");
                }
                _ => {}
            }
        }
        Ok(if bits == 0 { Rounding::Nearest } else { rounding })
    }
}
