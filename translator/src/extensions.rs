//! The names of extensions, so that a misspelt one is not taken for one that the module does not need.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rspirv::dr::Operand;
use rspirv::grammar::INSTRUCTION_TABLE;
use rspirv::spirv::{Capability, Decoration};

/// No capability or decoration has a number above this.
const LAST_NUMBER: u32 = 1 << 13;

/// What follows `SPV_` in the names that build systems pass to llvm-spirv, and that the grammar does not have.
const UNLISTED: &str = "AMD_weak_linkage EXT_image_raw10_raw12 EXT_ocp_microscaling_types \
    EXT_relaxed_printf_string_address_space INTEL_16bit_atomics INTEL_arithmetic_fence INTEL_bfloat16_arithmetic \
    INTEL_complex_float_mul_div INTEL_device_barrier INTEL_fast_composite INTEL_float4 INTEL_fp_conversions \
    INTEL_global_variable_decorations INTEL_hw_thread_queries INTEL_joint_matrix INTEL_long_constant_composite \
    INTEL_non_constant_addrspace_printf INTEL_optimization_hints INTEL_predicated_io INTEL_rounded_divide_sqrt \
    INTEL_shader_atomic_bfloat16 INTEL_sigmoid INTEL_subgroup_matrix_multiply_accumulate_float4 \
    INTEL_subgroup_matrix_multiply_accumulate_float8 INTEL_subgroup_requirements \
    INTEL_subgroup_scaled_matrix_multiply_accumulate INTEL_tensor_float32_rounding INTEL_token_type KHR_abort \
    KHR_non_semantic_info KHR_poison_freeze";

static NAMES: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let numbered = (0..LAST_NUMBER).flat_map(|number| {
        [
            Capability::from_u32(number).map(Operand::Capability),
            Decoration::from_u32(number).map(Operand::Decoration),
        ]
    });
    let of_operands = numbered.flatten().flat_map(|operand| operand.required_extensions());
    let listed = of_operands.chain(INSTRUCTION_TABLE.iter().flat_map(|inst| inst.extensions.iter().copied()));
    listed.map(String::from).chain(UNLISTED.split(' ').map(|name| format!("SPV_{name}"))).collect()
});

/// Says what is wrong with `name`, unless it is that of an extension, or `all`.
pub fn check_extension(name: &str) -> Result<(), String> {
    if name == "all" || NAMES.contains(name) {
        return Ok(());
    }
    let nearest = NAMES.iter().min_by_key(|known| strsim::levenshtein(known, name));
    Err(format!("no extension has this name; the nearest is {}", nearest.map_or("all", String::as_str)))
}
