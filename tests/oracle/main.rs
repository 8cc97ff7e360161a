//! Tests that hold Attrium to outside tools. `scripts/test` installs those and runs these.

mod builds;
mod corpus;
pub mod support;
mod text;
