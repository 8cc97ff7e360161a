//! The abstract attributes of Attrium.
