//! Makes summarised libraries a part of a program, before it is linked.

use std::collections::BTreeSet;
use std::sync::Arc;

use attrium_frontend::Error;
use attrium_frontend::input::{self, File, LoadError, Role, Verified};
use attrium_ir::Module;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Fault, Fit, Name, Presence, Summary};
use crate::stand_in::StandIn;

/// The symbols of which a call may get a library's definition or another.
#[derive(Default)]
pub struct Contested(BTreeSet<Name>);

impl Contested {
    /// Marks the definitions that the linked program has of them, so that those prove nothing.
    pub fn mark(&self, module: &mut Module) {
        let named = module.globals.keys().filter(|&id| self.0.contains(module.name(id)));
        let functions =
            named.filter_map(|id| module.direct_callee(id.into())).filter(|&id| module[id].body().is_some());
        functions.collect::<BTreeSet<_>>().into_iter().for_each(|id| StandIn::Contested.mark(module, id));
    }
}

fn fit(verified: &Verified, summaries: &[Arc<Summary>]) -> Fit {
    let mut presences: FxHashMap<&[u8], Presence> =
        verified.native_definitions().map(|name| (name, Presence::Native)).collect();
    for module in verified.modules() {
        for (id, global) in module.globals.iter().filter(|(_, global)| !global.linkage.is_local()) {
            let known = presences.entry(module.name(id)).or_insert(Presence::Named);
            *known = Presence::of(global).max(*known);
        }
    }
    Fit::new(summaries, |name| presences.get(name).copied().unwrap_or(Presence::Absent))
}

impl Summary {
    fn outlines(&self, number: usize, fit: &Fit) -> Result<Verified, Error> {
        let ir = self.to_ir(number, fit).map_err(|Fault { line, column, message }| {
            let text = "\n".repeat(self.lines_before) + &self.text;
            let start: usize = text.split_inclusive('\n').take(line - 1).map(str::len).sum();
            let before: usize = text[start..].chars().take(column - 1).map(char::len_utf8).sum();
            Error::at(&*self.file, text.as_bytes(), start + before, message)
        })?;
        let file = File::new(&*self.file, ir.into_bytes(), Role::Program);
        input::parse(vec![file]).and_then(input::Parsed::verify).map_err(|error| {
            let reason = match error {
                LoadError::Invalid(errors) => errors[0].message().to_owned(),
                other => other.to_string(),
            };
            Error::new(&*self.file, format!("this summary is damaged, so make it again: {reason}"))
        })
    }
}

/// Adds the libraries as their outlines if the program is `for_questions`, and else as native code that has models.
pub fn join(
    verified: &mut Verified,
    summaries: &[Arc<Summary>],
    for_questions: bool,
) -> Result<Contested, Error> {
    if summaries.is_empty() {
        return Ok(Contested::default());
    }
    let fit = fit(verified, summaries);
    let wanted = summaries.iter().enumerate().filter(|entry| !fit.is_replaced[entry.0]);
    let (outlined, native): (Vec<_>, Vec<_>) =
        wanted.partition(|entry| for_questions && !entry.1.lacks_outlines);
    native
        .into_iter()
        .for_each(|(_, summary)| verified.add_shared_library(summary.defined(), summary.needed()));
    let read: Vec<_> =
        outlined.into_par_iter().map(|(number, summary)| summary.outlines(number, &fit)).collect();
    read.into_iter().try_for_each(|outlines| outlines.map(|outlines| verified.extend(outlines)))?;
    Ok(Contested(fit.contested))
}
