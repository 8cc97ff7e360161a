//! Tests that hold Attrium to outside tools. `scripts/test` installs those and runs these.

mod corpus;
pub mod support;
