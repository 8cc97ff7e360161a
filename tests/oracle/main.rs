//! Tests that hold Attrium to outside tools. `scripts/test` installs those and runs these.

mod bitcode;
mod builds;
mod cargo;
mod codegen;
mod corpus;
mod databases;
mod differential;
mod instrument;
mod legalize;
mod link;
mod linker;
mod linker_parity;
mod opencl;
mod optimize;
mod points_to;
mod programs;
mod releases;
mod report;
mod rules;
mod simulator;
mod spirv_reverse;
pub mod support;
mod text;
mod to_spirv;
mod unseen_code;
mod verify;
mod walkthroughs;
