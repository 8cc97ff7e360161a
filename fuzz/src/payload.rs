//! 2D block accesses and matrix products: what they mean, and random programs that use them.
//!
//! The generator writes a program as if it had variables, and keeps the SSA name of each as it goes.
//! Its programs have no undefined behaviour: payloads and the coordinates for them are touched only
//! where all lanes are together, though the compiler may be unable to tell.

mod campaign;
mod compare;
mod control;
mod expression;
mod function;
mod ordinary;
mod types;
mod updates;

use std::collections::BTreeSet;

use attrium_oracle::launch::{Argument, LANES, Launch};
use fastrand::Rng;

use function::{Function, Signature};

pub use campaign::Campaign;
pub use compare::{assemble, compare};

/// The bytes of output for one work-item, of each surface, and of the data to load.
const ROW: usize = 256;
const SURFACE: usize = 16 * 128 + 64;
const DATA: usize = 256;

/// What the functions of a program share.
struct Unit {
    rng: Rng,
    declarations: BTreeSet<String>,
    helpers: Vec<Signature>,
    /// The shapes and forms of its payloads.
    payloads: Vec<types::Kind>,
    /// Out of ten statements, how many are about payloads.
    payload_share: u32,
}

/// The text of a module with one kernel, `@k`.
pub fn generate(seed: u64) -> String {
    let mut rng = Rng::with_seed(seed);
    let payloads = (0..rng.usize(1..3)).map(|_| updates::any_payload(&mut rng)).collect();
    let payload_share = rng.u32(2..10);
    let mut unit = Unit { rng, declarations: BTreeSet::new(), helpers: Vec::new(), payloads, payload_share };
    let mut text = format!(
        "target triple = \"spir64-unknown-unknown\"\n\n\
         @shared = internal addrspace(3) global [{LANES} x i32] undef, align 4\n"
    );
    for _ in 0..unit.rng.usize(..3) {
        text += &Function::helper(&mut unit);
    }
    text += &Function::kernel(&mut unit);
    unit.declarations.iter().for_each(|declaration| text += &format!("\ndeclare {declaration}"));
    text + "\n\n!0 = !{i32 16}\n"
}

/// Inputs for the kernel of any generated module.
pub fn launch(seed: u64) -> Launch {
    let mut rng = Rng::with_seed(!seed);
    let (items, count) = (if rng.u8(..8) == 0 { 2 * LANES } else { LANES }, rng.i32(0..8));
    let mut random = |size: usize| {
        let mut bytes = vec![0; size];
        rng.fill(&mut bytes);
        bytes
    };
    let buffers = [vec![0; items * ROW], random(DATA), random(SURFACE), random(SURFACE)];
    let arguments = buffers.into_iter().map(Argument::Buffer).chain([Argument::int(count)]).collect();
    Launch::new("k", arguments).with_size(items as u32, LANES as u32)
}

/// Runs a kernel of tests/cases/payload. Those read a surface of 64 x 64 dwords down to row `rows`.
/// Its rows differ by no fixed amount.
pub fn case_launch(rows: i32) -> Launch {
    let surface: Vec<i32> = (0..64 * 64).map(|index: i32| index.wrapping_pow(3)).collect();
    Launch::new("k", vec![Argument::ints(&[0; 32]), Argument::ints(&surface), Argument::int(rows)])
        .with_size(16, 16)
}
