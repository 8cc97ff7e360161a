//! The abstract attributes of Attrium.

pub mod models;
pub mod points_to;
