//! Which values are the same in all the lanes of a subgroup, and why others are not, for `analyze` and `explain`.

use std::collections::VecDeque;

use attrium_attributes::uniformity::{Divergence, Uniformity};
use attrium_attributes::why::Step;
use attrium_ir::{Body, GlobalId, InstId, Module, TypeId, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use schemars::JsonSchema;
use serde::Serialize;

use crate::explain::{Answer, Explanations};
use crate::{Link, Source, Verdict};

/// The most branches of one function that are explained unless they are asked for by name.
const MAX_BRANCHES: usize = 32;

/// Of a long chain, this many steps at each end are shown.
const SHOWN_STEPS: usize = 8;

/// The arguments, and the instructions that have a result.
fn values(body: &Body) -> impl Iterator<Item = Value> {
    let results = body.insts().filter(|&inst| body[inst].ty != TypeId::VOID);
    (0..body.arg_types().len() as u32).map(Value::arg).chain(results.map(Value::from))
}

/// What the lanes of a subgroup agree on in one function.
#[derive(Serialize, JsonSchema)]
pub(crate) struct Lanes {
    /// The arguments and instructions whose value is the same in all lanes that compute it together.
    uniform: Vec<String>,
    /// The others.
    varying: Vec<String>,
    /// The blocks whose lanes may take different ways out.
    divergent_branches: Vec<String>,
    /// Whether the result is uniform; null if there is none.
    uniform_result: Option<bool>,
}

fn has_result(module: &Module, id: GlobalId) -> bool {
    module.signature(id).is_some_and(|signature| signature.ret != TypeId::VOID)
}

impl Lanes {
    pub(crate) fn new(source: &Source<'_>, id: GlobalId, all: &Uniformity) -> Option<Self> {
        let (facts, body, locals) =
            (all.function(id)?, source.module[id].body()?, source.speller.function(id)?);
        let spelled = |is_uniform| {
            values(body)
                .filter(|&value| facts.is_uniform(value) == is_uniform)
                .map(|value| locals.operand(value))
                .collect()
        };
        Some(Self {
            uniform: spelled(true),
            varying: spelled(false),
            divergent_branches: facts.divergent_branches().map(|block| locals.operand(block)).collect(),
            uniform_result: has_result(source.module, id).then(|| facts.is_result_uniform()),
        })
    }

    /// The lines of the text listing: each a label and its words.
    pub(crate) fn lines(&self) -> [(&'static str, &[String]); 3] {
        [
            ("uniform", &self.uniform),
            ("varying", &self.varying),
            ("divergent branches in", &self.divergent_branches),
        ]
    }
}

/// A reason, with the function and the value or instruction that it is about.
type Reason = (GlobalId, Value, Divergence);

struct Tracer<'a> {
    source: &'a Source<'a>,
    all: &'a Uniformity,
    calls: FxHashMap<GlobalId, Vec<(GlobalId, InstId)>>,
}

impl Tracer<'_> {
    fn reason(&self, function: GlobalId, value: Value) -> Option<Reason> {
        Some((function, value, self.all.function(function)?.divergence(value)?))
    }

    fn result_reason(&self, function: GlobalId) -> Option<Reason> {
        self.all.function(function)?.result_divergence().map(|(inst, cause)| (function, inst.into(), cause))
    }

    fn callee(&self, function: GlobalId, call: Value) -> Option<GlobalId> {
        self.source.module[function].body()?.call(call.as_inst()?)?.callee.as_global()
    }

    /// The reasons that lie behind one.
    fn behind(&self, (function, value, cause): Reason) -> Vec<Reason> {
        let passed = |&(caller, call): &(GlobalId, InstId)| {
            let arg = *self.source.module[caller].body()?.call(call)?.args.get(value.as_arg()? as usize)?;
            self.reason(caller, arg).map(|_| (caller, call.into(), Divergence::Operand(arg)))
        };
        match cause {
            Divergence::Operand(operand) => self.reason(function, operand).into_iter().collect(),
            Divergence::Join(branch) | Divergence::Iteration(branch) => {
                self.reason(function, branch.into()).into_iter().collect()
            }
            Divergence::Callee => self
                .callee(function, value)
                .and_then(|callee| self.result_reason(callee))
                .into_iter()
                .collect(),
            Divergence::Caller => {
                self.calls.get(&function).into_iter().flatten().filter_map(passed).collect()
            }
            _ => Vec::new(),
        }
    }

    fn links(&self, (function, value, cause): Reason) -> Vec<Link> {
        let text = match cause {
            Divergence::Private => "has the address of memory that each lane has for itself",
            Divergence::UnknownCaller => "may be called by unknown code, with anything",
            Divergence::Caller => "is passed a value that varies",
            Divergence::Callee => "gets a result of {}, which varies",
            Divergence::Operand(_) => "uses a value that varies",
            Divergence::Join(_) => "merges the ways of a divergent branch",
            Divergence::Iteration(_) => "uses a value from a loop that lanes leave at different times",
            _ => "may get another value in each lane",
        };
        let other = self.callee(function, value).filter(|_| cause == Divergence::Callee);
        self.source.links(&Step {
            function,
            inst: value.as_inst(),
            text,
            other,
            symbol: None,
            is_certain: false,
            unknown: None,
            check: None,
        })
    }

    /// The shortest chain from `first` to a reason that has none behind it.
    fn chain(&self, first: Reason) -> Vec<Link> {
        let key = |reason: &Reason| {
            (reason.0, reason.1, matches!(reason.2, Divergence::Operand(_) | Divergence::Iteration(_)))
        };
        let (mut found, mut queue, mut seen) =
            (vec![(first, None)], VecDeque::from([0]), FxHashSet::from_iter([key(&first)]));
        let mut last = 0;
        while let Some(index) = queue.pop_front() {
            let behind = self.behind(found[index].0);
            last = index;
            if behind.is_empty() {
                break;
            }
            for reason in behind.into_iter().filter(|reason| seen.insert(key(reason))) {
                queue.push_back(found.len());
                found.push((reason, Some(index)));
            }
        }
        let mut way: Vec<_> = std::iter::successors(Some(last), |&index| found[index].1).collect();
        way.drain(
            SHOWN_STEPS.min(way.len())..way.len().saturating_sub(SHOWN_STEPS).max(SHOWN_STEPS.min(way.len())),
        );
        way.into_iter().rev().flat_map(|index| self.links(found[index].0)).collect()
    }

    fn answer(&self, what: &str, reason: Option<Reason>) -> Answer {
        let verdict = if reason.is_some() { Verdict::Undecided } else { Verdict::Holds };
        Answer::new(
            format!("{what}: uniform"),
            verdict,
            reason.map_or_else(Vec::new, |reason| self.chain(reason)),
        )
    }

    fn answers(&self, id: GlobalId, only: Option<&str>) -> Option<Vec<Answer>> {
        let (facts, body, locals) =
            (self.all.function(id)?, self.source.module[id].body()?, self.source.speller.function(id)?);
        let mut questions: Vec<_> = values(body)
            .filter(|value| only.is_some() || value.as_arg().is_some())
            .map(|value| (locals.operand(value), self.reason(id, value)))
            .collect();
        let branches = facts.loops().order().iter().filter(|&&block| body.successors(block).nth(1).is_some());
        for &block in branches.take(if only.is_some() { usize::MAX } else { MAX_BRANCHES }) {
            let name = if only.is_some() {
                locals.operand(block)
            } else {
                format!("the branch in {}", locals.operand(block))
            };
            questions.push((name, self.reason(id, body.terminator(block).into())));
        }
        questions
            .extend(has_result(self.source.module, id).then(|| ("result".into(), self.result_reason(id))));
        questions.retain(|(name, _)| only.is_none_or(|only| only == name));
        Some(questions.into_iter().map(|(name, reason)| self.answer(&name, reason)).collect())
    }
}

impl Explanations {
    /// Adds whether the arguments, the branches and the result of the `functions` that have been answered for are
    /// uniform, or else the value or the branch of the block called `only`. Returns false if none has such a name.
    pub fn add_uniformity(
        &mut self,
        source: &Source<'_>,
        all: &Uniformity,
        functions: &[GlobalId],
        only: Option<&str>,
    ) -> bool {
        let mut calls: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (caller, body) in source.module.definitions() {
            for (inst, callee) in
                body.calls().filter_map(|(inst, call)| Some((inst, call.callee.as_global()?)))
            {
                calls.entry(callee).or_default().push((caller, inst));
            }
        }
        let (tracer, mut is_found) = (Tracer { source, all, calls }, only.is_none());
        for (&id, explained) in functions.iter().zip(&mut self.functions) {
            let answers = tracer.answers(id, only).unwrap_or_default();
            is_found |= !answers.is_empty();
            explained.facts.extend(answers);
        }
        is_found
    }
}
