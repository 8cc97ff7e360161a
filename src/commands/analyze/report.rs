//! The facts as text, in the shape of the JSON output. Its keys are promised to stay.

use std::collections::HashMap;

use attrium::{Deduction, Facts, FunctionFacts};
use attrium_frontend::text::{Speller, spell_attribute};
use attrium_ir::{AttrKind, AttrSetId, Attribute, GlobalId, Module, Value};
use rayon::prelude::*;
use serde::Serialize;

#[derive(Serialize)]
pub struct Report {
    schema: u32,
    pub functions: Vec<Function>,
    callee_sets: Vec<Vec<String>>,
    #[serde(skip)]
    pub spelled_sets: Vec<Vec<String>>,
}

#[derive(Serialize)]
pub struct Function {
    name: String,
    #[serde(skip)]
    pub spelled: String,
    pub exact: bool,
    pub called: bool,
    #[serde(flatten)]
    pub function: Position,
    pub result: Position,
    pub arguments: Vec<Argument>,
    pub returned: Returned,
    pub dead_blocks: Vec<String>,
    pub indirect_calls: Vec<IndirectCall>,
}

#[derive(Serialize)]
pub struct Position {
    /// The facts that hold, whether proved or given.
    pub attributes: Vec<String>,
    /// Those of them that the input did not have.
    pub proved: Vec<String>,
}

#[derive(Serialize)]
pub struct Argument {
    pub name: String,
    #[serde(flatten)]
    pub position: Position,
}

#[derive(Serialize)]
pub struct Returned {
    pub values: Vec<String>,
    pub unresolved: Vec<String>,
}

#[derive(Serialize)]
pub struct IndirectCall {
    pub block: String,
    pub callee: String,
    pub callee_set: usize,
}

/// A global's name without `@`, or its number if it has none.
pub fn name(module: &Module, speller: &Speller<'_>, id: GlobalId) -> String {
    if module.name(id).is_empty() {
        speller.constant(id).split_off(1)
    } else {
        module.display_name(id).into()
    }
}

fn position(module: &Module, before: AttrSetId, after: AttrSetId) -> Position {
    let is_fact = |attribute: &&Attribute| {
        attribute.kind().map(AttrKind::keyword).and_then(Deduction::from_name).is_some()
    };
    let facts = module.pools.attr_set(after).as_slice().iter().filter(is_fact);
    let spell = |attribute| spell_attribute(&module.pools, attribute);
    let proved =
        facts.clone().filter(|attribute| !module.pools.attr_set(before).as_slice().contains(attribute));
    Position { proved: proved.map(spell).collect(), attributes: facts.map(spell).collect() }
}

fn describe(module: &Module, speller: &Speller<'_>, facts: &FunctionFacts) -> Option<Function> {
    let (id, body) = (facts.id(), module[facts.id()].body()?);
    let locals = speller.function(id)?;
    let (before, after) = (
        module.pools.attr_list(module[id].function()?.attributes),
        module.pools.attr_list(facts.attributes()),
    );
    let argument = |at: usize| Argument {
        name: locals.operand(Value::arg(at as u32)),
        position: position(module, before.param(at), after.param(at)),
    };
    // Arguments, instructions, numbers, then other constants by their spelling.
    let mut values: Vec<_> =
        facts.returned().values.iter().map(|&value| (value, locals.operand(value))).collect();
    let key = |value: Value| {
        let number = module.pools.as_signed(value);
        (value.as_arg().is_none(), (!value.is_constant()).then_some(value).ok_or(()), number.ok_or(()))
    };
    values.sort_by(|a, b| (key(a.0), &a.1).cmp(&(key(b.0), &b.1)));
    let dead_blocks = facts.dead_code().iter().map(|run| (run.start, body.block_of(run.start)));
    let indirect_call = |call: &attrium::IndirectCall| IndirectCall {
        block: locals.operand(body.block_of(call.inst)),
        callee: locals.operand(body.operands(call.inst)[0]),
        callee_set: call.callees,
    };
    Some(Function {
        name: name(module, speller, id),
        spelled: speller.constant(id),
        exact: facts.is_exact(),
        called: facts.is_called(),
        function: position(module, before.function, after.function),
        result: position(module, before.ret, after.ret),
        arguments: (0..body.arg_types().len()).map(argument).collect(),
        returned: Returned {
            values: values.into_iter().map(|entry| entry.1).collect(),
            unresolved: facts.returned().unresolved.iter().map(|&call| locals.operand(call)).collect(),
        },
        dead_blocks: dead_blocks
            .filter(|run| body.first_inst(run.1) == run.0)
            .map(|run| locals.operand(run.1))
            .collect(),
        indirect_calls: facts.indirect_calls().iter().map(indirect_call).collect(),
    })
}

impl Report {
    pub fn new(module: &Module, speller: &Speller<'_>, facts: &Facts, wanted: &[&FunctionFacts]) -> Self {
        let functions = wanted.par_iter().filter_map(|facts| describe(module, speller, facts)).collect();
        let mut report = Self { schema: 1, functions, callee_sets: Vec::new(), spelled_sets: Vec::new() };
        let all: Vec<&[GlobalId]> = facts.callee_sets().collect();
        let mut numbers = HashMap::new();
        for call in report.functions.iter_mut().flat_map(|function| &mut function.indirect_calls) {
            let set = all[call.callee_set];
            call.callee_set = *numbers.entry(call.callee_set).or_insert_with(|| {
                report.callee_sets.push(set.iter().map(|&id| name(module, speller, id)).collect());
                report.spelled_sets.push(set.iter().map(|&id| speller.constant(id)).collect());
                report.callee_sets.len() - 1
            });
        }
        report
    }
}
