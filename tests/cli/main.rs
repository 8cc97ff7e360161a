//! Runs the commands as a user would. These tests need nothing but Rust.

mod analyze;
mod annotations;
mod cargo;
mod check;
mod codegen;
mod explain;
mod inputs;
mod instrument;
mod library;
mod library_queries;
mod manual;
mod optimize;
mod options;
mod outputs;
mod sarif;
mod spirv_inputs;
mod support;
mod to_spirv;
mod tutorial;

// The tutorial's attribute imports the framework by this name.
use attrium as framework;
