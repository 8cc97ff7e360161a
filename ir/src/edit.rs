//! The body editor: copy a body into a [`BodyEditor`], change it, and finish it into a new body.

mod body;
mod finish;
mod instruction;

pub use body::BodyEditor;
pub use finish::Finished;
pub use instruction::Instruction;
