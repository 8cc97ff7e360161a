//! What the lanes of a GPU's subgroup have in common, and their 2D-block address payloads.

pub mod payload;
pub mod uniformity;
