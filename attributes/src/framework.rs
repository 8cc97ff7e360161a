//! What every attribute is built on: the traits [`Analysis`] and [`ValueAnalysis`], their solves, and the handles that a rule reads code with.
//!
//! The framework knows no attribute. `docs/internals/add-an-attribute.md` walks through adding one.

mod analysis;
mod attribute;
mod handles;
mod holds;
mod registered;
mod stage;
mod steps;
mod values;

pub use analysis::{Analysis, Context, Direction, Proof, Solution, Target};
pub use attribute::Attribute;
pub use handles::{Argument, Block, Call, Function, Instruction, Loop, Place, Raw, Value, Variable};
pub use holds::{Holds, Proved, YesOrNo};
pub(crate) use registered::{Flag, Registered, register};
pub(crate) use stage::{LiveCall, Scope, Stage};
pub(crate) use steps::{Reason, Trace};
pub use steps::{Step, Unknown};
pub use values::{ValueAnalysis, ValueSolution};
