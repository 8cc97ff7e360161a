//! A small optimizer: it uses a call's result where the facts give it, and removes the calls that then do nothing.
//!
//! Usage: `fold_calls INPUT OUTPUT`

use attrium::{Attribute, Call, Edits, Options, Program};

/// What makes a call one that only computes its result.
const HARMLESS: [Attribute; 3] = [Attribute::ReadOnly, Attribute::NoUnwind, Attribute::WillReturn];

fn fold(call: Call<'_>, edits: &mut Edits) {
    let (inst, known) = (call.instruction(), call.returned_value());
    if let Some(value) = known.filter(|_| inst.is_used()) {
        println!("{}: `{inst}` is {value}", inst.function());
        edits.replace_uses(inst, value);
    }
    if (known.is_some() || !inst.is_used()) && HARMLESS.iter().all(|&attribute| call.has(attribute)) {
        println!("{}: `{inst}` is removed", inst.function());
        edits.remove(inst);
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [input, output] = &std::env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: fold_calls INPUT OUTPUT".into());
    };
    let mut program = Program::load([input])?;
    program.rewrite(&Options::default(), |facts, edits| {
        facts.functions().flat_map(|function| function.live_calls()).for_each(|call| fold(call, edits));
    })?;
    Ok(program.write(output)?)
}
