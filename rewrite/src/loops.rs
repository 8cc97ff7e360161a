//! How deep in loops each block lies, roughly, in linear time.

use attrium::ir::cfg::Cfg;
use attrium::ir::{Body, EntityRef};

/// For each block, the number of loop headers that an edge jumps back to over it, in reverse postorder.
/// A block on a cycle has at least 1, even if the cycle has several entries. Others may too.
pub(crate) fn loop_depths(body: &Body, cfg: &Cfg) -> Vec<u32> {
    let order = cfg.reverse_postorder();
    let mut ends = vec![0; order.len()];
    let (mut depths, mut depth) = (vec![0; body.block_count()], 0);
    for (position, &block) in order.iter().enumerate() {
        let latest = cfg.predecessors(block).iter().filter_map(|&from| cfg.position(from)).max();
        if let Some(latch) = latest.map(|latch| latch as usize).filter(|&latch| latch >= position) {
            ends[latch] += 1;
            depth += 1;
        }
        depths[block.index()] = depth;
        depth -= ends[position];
    }
    depths
}
