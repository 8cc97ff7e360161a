//! For an undecided verdict, the one step that would most likely decide it.

use attrium_attributes::why::{Step, Unknown};
use attrium_program::stand_in::StandIn;

use super::Requirement;
use crate::{Name, Source};

const CLOSE: &str = "if the inputs are the whole program, add --closed-world";

/// For a rule that is broken only on the way to an abort, in a program that lacks the code of `function`.
pub(super) fn about_missing_code(function: &Name) -> String {
    format!(
        "the paths that abort count too, since code behind `{}` is no input and may recover from an abort; \
        give its IR, or add --closed-world if no such code does",
        function.plain()
    )
}

/// `steps` is the chain to what could not be ruled out.
pub(super) fn next_step(
    source: &Source<'_>,
    steps: &[&Step],
    requirement: &Requirement,
    is_closed: bool,
) -> Option<String> {
    let is_about_calls = matches!(requirement, Requirement::NeverCalls(_));
    let excuse = |function, condition: &str| {
        let name = source.name(function).plain();
        is_about_calls.then(|| format!("if {condition}, add `{name}` to the rule's `allow`"))
    };
    let last = steps.last()?;
    match last.unknown {
        Some(Unknown::Function(function)) if source.module[function].is_declaration() => {
            let name = source.name(function);
            let (properties, condition) = match is_about_calls {
                true => ("", "if it calls no function of the program, and does not allocate, lock or do I/O"),
                false => (": nocallback nofree nosync nounwind willreturn", "if that is true of it"),
            };
            let model = format!("{}(*){properties}", name.symbol);
            Some(format!(
                "give the IR of {}, or put `{model}` in a --models file, after its first line `attrium-models 1`, {condition}",
                name.short()
            ))
        }
        Some(Unknown::Function(function))
            if !is_closed
                && StandIn::of(source.module, function).is_none()
                && !source.module.has_exact_definition(function) =>
        {
            Some(CLOSE.into())
        }
        Some(Unknown::Function(function)) => excuse(function, "you have checked it yourself"),
        Some(Unknown::Call(function, inst)) => {
            let is_assembly = source.module[function].body()?.call(inst)?.callee.is_constant();
            match is_closed || is_assembly {
                true => excuse(function, "you have checked what this call runs"),
                false => Some(CLOSE.into()),
            }
        }
        // The text of such a step says what to do, or there is nothing to excuse.
        None if last.symbol.is_some() => None,
        None => {
            let doubtful = steps.iter().find(|step| !step.is_certain)?;
            excuse(doubtful.other.unwrap_or(doubtful.function), "that cannot happen here or does no harm")
        }
    }
}
