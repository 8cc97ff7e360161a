//! Tests that hold Attrium to outside tools. `scripts/test` installs those and runs these.

mod bitcode;
mod builds;
mod corpus;
mod link;
mod points_to;
pub mod support;
mod text;
mod verify;
