//! Lattices and a parallel fixpoint solver.
