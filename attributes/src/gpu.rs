//! What the lanes of a GPU's subgroup have in common, their 2D-block address payloads, and their address spaces.

pub mod address_spaces;
mod functions;
pub mod payload;
mod target;
pub mod uniformity;

use attrium_ir::Module;

use crate::framework::Stage;
use crate::options::Deduction;

/// What is shown to people of a whole module's GPU code. It is empty for other code.
#[derive(Clone, Debug, Default)]
pub struct GpuFacts {
    /// What the lanes agree on.
    pub uniformity: uniformity::Uniformity,
    /// The 2D-block address payloads.
    pub payloads: payload::Payloads,
}

impl GpuFacts {
    pub(crate) fn solve(stage: &Stage<'_>) -> Self {
        let mut facts = Self::default();
        if stage.options.reports(Deduction::Uniformity) && is_for_gpu(stage.program.module) {
            facts.uniformity = uniformity::Uniformity::solve(stage, None);
        }
        if stage.options.reports(Deduction::Payloads) {
            facts.payloads = payload::Payloads::solve(stage, None);
        }
        facts
    }
}

/// Whether a module's target is a GPU, or it has a kernel.
fn is_for_gpu(module: &Module) -> bool {
    let triple = module.pools.bytes(module.triple);
    ["spir", "nvptx", "amdgcn", "amdgpu"].iter().any(|prefix| triple.starts_with(prefix.as_bytes()))
        || module.globals.values().filter_map(|it| it.function()).any(|it| it.calling_conv.is_entry_point())
}
