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
//! [`Facts::solve`] runs an [`Analysis`] of your own on the same parallel solver, and [`Program::rewrite`] changes
//! the code. Work runs on the current [rayon](https://docs.rs/rayon) pool if there is one, whose threads then need
//! 8 MiB of stack for the most deeply nested inputs; otherwise on a pool with a thread for each core.
//!
//! What this crate exports is kept in every later release. The `attrium-*` crates behind it are its parts, and change.

mod library {
    pub mod edits;
    pub mod error;
    pub mod facts;
    pub mod options;
    mod pool;
    pub mod program;
}
mod whole_file;

pub use attrium_attributes::Deduction;
pub use attrium_attributes::framework::{
    Analysis, Argument, Attribute, Call, Context, Direction, Function, Holds, Instruction, Place, Proved,
    Solution, Target, Value, ValueAnalysis, ValueSolution, YesOrNo,
};
pub use attrium_engine::lattice::Meet;
pub use attrium_engine::{Inductive, Lattice, Optimistic};
pub use library::edits::Edits;
pub use library::error::{Diagnostic, Error};
pub use library::facts::Facts;
pub use library::options::Options;
pub use library::program::Program;
