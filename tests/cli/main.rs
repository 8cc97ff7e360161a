//! Runs the commands as a user would. These tests need nothing but Rust.

mod analyze;
mod annotations;
mod cargo;
mod inputs;
mod instrument;
mod options;
mod support;
