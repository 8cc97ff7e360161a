//! The facts of each function, in the shape of the JSON output. Its keys are promised to stay.

mod text;

use std::collections::HashMap;

use attrium_attributes::annotations::{Annotations, Carrier};
use attrium_attributes::{Facts, FunctionFacts, GpuFacts, IndirectCall as BoundedCall};
use attrium_frontend::text::spell_attribute;
use attrium_ir::{AttrSetId, GlobalId, Module, Value};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

pub use text::print_text;

use crate::annotations::Carried;
use crate::fact::is_fact;
use crate::payloads::PayloadFacts;
use crate::uniformity::Lanes;
use crate::{Place, SCHEMA, Source};

/// The output of `attrium analyze`.
#[derive(Serialize, JsonSchema)]
pub struct Listing {
    /// Always 1.
    schema: u32,
    /// One for each definition, in the order of the module.
    functions: Vec<Function>,
    /// Lists of symbols. Each set of callees is listed once.
    callee_sets: Vec<Vec<String>>,
    /// With `--sets`: which sets of functions each crate or library can reach.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub units: Vec<crate::reach::Unit>,
    #[serde(skip)]
    spelled_sets: Vec<Vec<String>>,
}

/// What is proved of one function.
#[derive(Serialize, JsonSchema)]
struct Function {
    /// Its symbol, without `@`.
    name: String,
    /// Its name in the source.
    demangled: String,
    /// Where it is defined, if there is debug info.
    place: Option<Place>,
    #[serde(skip)]
    spelled: String,
    /// Whether its body says all that a call does.
    exact: bool,
    /// False if no execution calls it.
    called: bool,
    #[serde(flatten)]
    function: Position,
    /// The facts that it has and for which LLVM has no attribute.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    properties: Vec<&'static str>,
    result: Operand,
    arguments: Vec<Argument>,
    returned: Returned,
    /// The blocks that never run.
    dead_blocks: Vec<String>,
    /// Its live indirect calls whose callees are all known.
    indirect_calls: Vec<IndirectCall>,
    /// In a program for a GPU: which values are the same in all the lanes of a subgroup.
    #[serde(skip_serializing_if = "Option::is_none")]
    uniformity: Option<Lanes>,
    /// If it has 2D-block address payloads: what is known of them.
    #[serde(skip_serializing_if = "Option::is_none")]
    payloads: Option<PayloadFacts>,
}

#[derive(Serialize, JsonSchema)]
struct Position {
    /// The facts that hold, whether proved or given, spelled as in the IR.
    attributes: Vec<String>,
    /// Those of them that the input did not have.
    proved: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct Argument {
    /// Its spelling in the IR.
    name: String,
    #[serde(flatten)]
    operand: Operand,
}

/// An argument or the result.
#[derive(Serialize, JsonSchema)]
struct Operand {
    #[serde(flatten)]
    position: Position,
    annotations: Carried,
}

/// What a function may return: operands, spelled as in the IR without their type.
#[derive(Serialize, JsonSchema)]
struct Returned {
    values: Vec<String>,
    /// The calls that could not be seen through.
    unresolved: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct IndirectCall {
    block: String,
    /// The operand that is called.
    callee: String,
    /// An index into `callee_sets`.
    callee_set: usize,
}

fn position(module: &Module, before: AttrSetId, after: AttrSetId) -> Position {
    let facts = module.pools.attr_set(after).as_slice().iter().filter(|attribute| is_fact(attribute));
    let spell = |attribute| spell_attribute(&module.pools, attribute);
    let proved =
        facts.clone().filter(|attribute| !module.pools.attr_set(before).as_slice().contains(attribute));
    Position { proved: proved.map(spell).collect(), attributes: facts.map(spell).collect() }
}

fn describe(source: &Source<'_>, facts: &FunctionFacts, annotations: &Annotations) -> Option<Function> {
    let (module, speller) = (source.module, &source.speller);
    let id = facts.id();
    let body = module[id].body().filter(|_| !attrium_program::outline::is_outline(module, id))?;
    let locals = speller.function(id)?;
    let (before, after) = (
        module.pools.attr_list(module[id].function()?.attributes),
        module.pools.attr_list(facts.attributes()),
    );
    let operand = |before, after, carrier| Operand {
        position: position(module, before, after),
        annotations: Carried::new(annotations, carrier),
    };
    let argument = |at: usize| Argument {
        name: locals.operand(Value::arg(at as u32)),
        operand: operand(before.param(at), after.param(at), Carrier::Value(id, Value::arg(at as u32))),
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
    let indirect_call = |call: &BoundedCall| IndirectCall {
        block: locals.operand(body.block_of(call.inst)),
        callee: locals.operand(body.operands(call.inst)[0]),
        callee_set: call.callees,
    };
    Some(Function {
        name: source.name(id).symbol.clone(),
        demangled: source.name(id).whole().into(),
        place: source.places.of_function(id),
        spelled: speller.constant(id),
        exact: facts.is_exact(),
        called: facts.is_called(),
        function: position(module, before.function, after.function),
        properties: facts.properties().into(),
        result: operand(before.ret, after.ret, Carrier::Result(id)),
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
        uniformity: None,
        payloads: None,
    })
}

/// A function as the IR spells it, or by its name in the source if that differs.
fn spelled(source: &Source<'_>, function: GlobalId) -> String {
    let name = source.name(function);
    if name.whole() == name.symbol { source.speller.constant(function) } else { name.short().into() }
}

impl Listing {
    /// Lists the `wanted` functions.
    pub fn new(
        source: &Source<'_>,
        facts: &Facts,
        gpu: &GpuFacts,
        annotations: &Annotations,
        wanted: &[GlobalId],
    ) -> Self {
        let function = |&id: &GlobalId| {
            Some(Function {
                uniformity: Lanes::new(source, id, &gpu.uniformity),
                payloads: PayloadFacts::new(source, id, &gpu.payloads),
                ..describe(source, facts.function(id)?, annotations)?
            })
        };
        let functions = wanted.par_iter().filter_map(function).collect();
        let mut report = Self {
            schema: SCHEMA,
            functions,
            callee_sets: Vec::new(),
            units: Vec::new(),
            spelled_sets: Vec::new(),
        };
        let all: Vec<&[GlobalId]> = facts.callee_sets().collect();
        let mut numbers = HashMap::new();
        for call in report.functions.iter_mut().flat_map(|function| &mut function.indirect_calls) {
            let set = all[call.callee_set];
            call.callee_set = *numbers.entry(call.callee_set).or_insert_with(|| {
                report.callee_sets.push(set.iter().map(|&id| source.name(id).symbol.clone()).collect());
                report.spelled_sets.push(set.iter().map(|&id| spelled(source, id)).collect());
                report.callee_sets.len() - 1
            });
        }
        report
    }
}
