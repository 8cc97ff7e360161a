//! What is done to the IR before it is lowered.

use attrium_attributes::uniformity::source_name;
use attrium_frontend::link;
use attrium_ir::{Attribute, Module};
use attrium_rewrite::Rewrite;
use attrium_translator::legalize::{Allowed, legalize_for};
use attrium_translator::{TargetEnv, from_spirv_or_warn, to_spirv};

use crate::error::Error;
use crate::options::Options;
use crate::{libclc, modes};

/// The rewrites that make a kernel's code larger or slower, or that only LLVM could use.
const UNWANTED: [Rewrite; 6] = [
    Rewrite::Similar,
    Rewrite::Outline,
    Rewrite::Specialize,
    Rewrite::Duplicates,
    Rewrite::HeapToStack,
    Rewrite::InvariantLoads,
];

/// The instructions of SPIR-V that are lowered as they are, since OpenCL C has no equal of them.
const KEPT: [&str; 2] = ["__spirv_Subgroup2DBlock", "__spirv_SubgroupMatrixMultiplyAccumulateINTEL"];

/// Makes a verified module ready for [`compile`](crate::compile): respells the built-ins of SPIR-V, links those that
/// libclc has, and rewrites the code with the facts. Only kernels and variables stay visible.
pub fn prepare(module: &mut Module, options: &Options) -> Result<(), Error> {
    respell(module).map_err(Error::new)?;
    split_wide_integers(module).map_err(Error::new)?;
    libclc::link(module, options.libclc.as_deref())?;
    let variables = module.globals.iter().filter(|(_, global)| global.variable().is_some());
    let variables: rustc_hash::FxHashSet<Vec<u8>> = variables.map(|(id, _)| module.name(id).into()).collect();
    link::close(module, |name| variables.contains(name));
    bound_work_items(module);
    // The facts take all floating point to round to nearest.
    if modes::has_directed_rounding(module) {
        return Ok(());
    }
    let rewrites = attrium_rewrite::Options::default().analysis(options.analysis.clone());
    let rewrites = UNWANTED.into_iter().fold(rewrites, attrium_rewrite::Options::disable);
    attrium_rewrite::optimize(module, &rewrites).map(drop).map_err(Error::new)
}

/// Tells the analysis what the work-item functions can return on this GPU.
fn bound_work_items(module: &mut Module) {
    let pools = &module.pools;
    for global in module.globals.values_mut().filter(|global| global.is_declaration()) {
        let (least, end) =
            match source_name(pools.bytes(global.name)).0.strip_prefix("get_").unwrap_or_default() {
                "local_id" | "local_linear_id" => (0, 1024),
                "local_size" | "enqueued_local_size" => (1, 1025),
                "global_id" | "global_offset" | "group_id" | "global_size" | "num_groups" => (0, 1 << 32),
                "sub_group_local_id" => (0, 32),
                "sub_group_size" | "max_sub_group_size" => (1, 33),
                "sub_group_id" => (0, 64),
                "num_sub_groups" | "enqueued_num_sub_groups" => (1, 65),
                "work_dim" => (1, 4),
                _ => continue,
            };
        let ty = pools.function_type(global.value_type).map(|signature| signature.ret);
        let ty = ty
            .filter(|&ty| pools.int_bits(ty).is_some_and(|bits| (i64::ilog2(end) + 1..=64).contains(&bits)));
        if let Some((ty, function)) = ty.zip(global.function_mut()) {
            let mut list = pools.attr_list(function.attributes).clone();
            list.ret =
                pools.intern_attr_set(vec![Attribute::Range(pools.int(ty, least), pools.int(ty, end))]);
            function.attributes = pools.intern_attr_list(list);
        }
    }
}

/// Turns `__spirv_*` functions and variables into OpenCL C's built-ins, by way of SPIR-V itself.
fn respell(module: &mut Module) -> Result<(), attrium_translator::Error> {
    let is_foreign = |id| {
        let name = source_name(module.name(id)).0;
        module[id].is_declaration()
            && name.starts_with("__spirv_")
            && !KEPT.iter().any(|kept| name.starts_with(kept))
    };
    if !module.globals.keys().any(is_foreign) {
        return Ok(());
    }
    let mut options = attrium_translator::Options::default();
    (options.target_env, options.unknown_intrinsics) = (TargetEnv::OpenCl2_0, vec![String::new()]);
    (options.native_divide_sqrt, options.binds_weak) = (true, true);
    options.set_extension("all", true);
    let bytes: Vec<u8> = to_spirv(module, None, &options)?.into_iter().flat_map(u32::to_le_bytes).collect();
    *module = from_spirv_or_warn("the program", &bytes, &options, drop)?;
    Ok(())
}

/// LLVM makes integers of 65 bits when it sums a series.
fn split_wide_integers(module: &mut Module) -> Result<(), attrium_translator::Error> {
    let pools = &module.pools;
    let is_wide = |ty| pools.int_bits(pools.scalar_type(ty)).is_some_and(|bits| bits > 64);
    if !module.definitions().any(|(_, body)| body.insts().any(|inst| is_wide(body[inst].ty))) {
        return Ok(());
    }
    let mut allowed = Allowed::default();
    (allowed.any_vectors, allowed.pointer_vectors) = (true, true);
    legalize_for(module, allowed)
}
