//! Builds SSA form, and takes out what lowering one instruction at a time has left.

mod branches;
mod fusion;
mod payloads;
mod scalars;
mod sink;
mod ssa;

use crate::mir::Function;

pub fn optimize(function: &mut Function) {
    ssa::construct(function);
    scalars::remove_dead(function);
    branches::select_instead(function);
    scalars::hoist_and_share(function);
    scalars::compare_into_masks(function);
    fusion::fuse(function);
    scalars::broadcast_early(function);
    payloads::remove_dead_fields(function);
    payloads::hoist_creates(function);
    payloads::merge_additions(function);
    payloads::hoist_updates(function);
    payloads::remove_dead_fields(function);
    sink::sink(function);
}
