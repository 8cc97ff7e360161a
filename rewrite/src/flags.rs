//! Gives arithmetic the `nuw`, `nsw` and `inbounds` that the relations between values prove.
//!
//! Such a flag makes poison only of a result that no execution computes there.

use attrium::facts::FunctionFacts;

use crate::remarks::Rewrite;
use crate::site::Site;

pub(crate) fn add(site: &mut Site<'_>, facts: &FunctionFacts) {
    for &(inst, flags) in &facts.simplifications().flags {
        if !site.is_removed(inst) {
            site.body()[inst].flags |= flags;
            site.note(Rewrite::Flags, inst, || "marked arithmetic that cannot wrap".into());
        }
    }
}
