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

#[test]
fn only_calls_without_effects_are_removed() {
    let source = "@count = global i32 0
        define i32 @seven() {\n ret i32 7\n}
        define i32 @counted(i32 %x) {\n store i32 %x, ptr @count\n ret i32 %x\n}
        define i32 @main() {\n %a = call i32 @seven()\n %b = call i32 @counted(i32 %a)\n ret i32 %b\n}";
    let mut program = Program::from_bytes("test.ll", source).unwrap();
    let plan = |facts: &attrium::Facts<'_>, edits: &mut Edits| {
        facts.function("main").unwrap().live_calls().for_each(|call| fold(call, edits));
    };
    program.rewrite(&Options::default(), plan).unwrap();
    assert!(program.to_text().contains("@main() {\n  %b = call i32 @counted(i32 7)\n  ret i32 7\n}"));
}
