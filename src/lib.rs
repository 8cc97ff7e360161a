//! Attrium proves whole-program facts about LLVM IR: load a [`Program`], solve it, query its [`Facts`], and write it.
//!
//! ```
//! use attrium::{Attribute, Options, Program};
//!
//! let source = "
//!     define internal i32 @twice(i32 %x) {
//!       %sum = add i32 %x, %x
//!       ret i32 %sum
//!     }
//!     define i32 @main() {
//!       %six = call i32 @twice(i32 3)
//!       ret i32 %six
//!     }";
//! let mut program = Program::from_bytes("example.ll", source)?;
//!
//! let facts = program.solve(&Options::default());
//! let main = facts.function("main")?;
//! assert!(main.has(Attribute::NoUnwind));
//! assert_eq!(main.result_attributes(), ["noundef", "range(i32 6, 7)"]);
//!
//! program.annotate(&Options::default());
//! assert!(program.to_text().contains("memory(none)"));
//! # Ok::<(), attrium::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Walk the code, and ask about functions, values and memory | [`Facts`] |
//! | Run an analysis of your own on the same parallel solver | [`Facts::solve`], [`Facts::solve_values`] |
//! | Replace and remove instructions | [`Program::rewrite`] |
//! | Write any other rewrite, as the built-in ones are written | [`Program::edit`], with [`ir`], [`facts`] and [`edit`] |
//! | Do what a command does | [`Program::optimize`], [`Program::check`], [`Program::explain`], [`Program::to_spirv`], [`Program::codegen`] |
//!
//! Work runs on the current [rayon](https://docs.rs/rayon) pool if there is one, whose threads then need
//! 8 MiB of stack for the most deeply nested inputs; otherwise on a pool with a thread for each core.
//!
//! What this crate exports is kept in every later release. The `attrium-*` crates behind it are its parts, and change.

mod library {
    pub mod edits;
    pub mod facts;
    pub mod gpu;
    pub mod program;
    mod queries;
    pub mod questions;
}
pub mod rewrites;
mod whole_file;

pub use attrium_attributes::framework::{
    Analysis, Argument, Attribute, Block, Call, Context, Direction, Function, Holds, Instruction, Loop,
    Place, Proved, Solution, Target, Value, ValueAnalysis, ValueSolution, Variable, YesOrNo,
};
pub use attrium_attributes::{Object, Range};
pub use attrium_engine::lattice::Meet;
pub use attrium_engine::{Inductive, Lattice, Optimistic};
pub use attrium_library::{Deduction, Diagnostic, Error, Options, edit, facts, ir};
pub use library::edits::Edits;
pub use library::facts::Facts;
pub use library::gpu::{CodegenOptions, SpirvOptions, SpirvVersion};
pub use library::program::Program;
pub use library::questions::{Answer, Answers, Step, Verdict};
