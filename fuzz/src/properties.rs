//! What must hold of the analysis of any valid module.

use std::cell::LazyCell;
use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

use attrium_attributes::{Deduction, Facts, Options, analyze};
use attrium_frontend::{bitcode, text, verify};
use attrium_ir::{Body, EntityRef, GlobalId, InstId, MdKind, Module, Op, TailKind, Value};
use attrium_library::ir::Recursions;
use attrium_oracle::interpret::{Claims, FactKind, Place, Position, Tally, execute};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::failure::{Failure, failure};
use crate::optimized::behaves_alike;
use crate::snapshot::{self, Snapshot};
use crate::{THOROUGH, dead_code, load};

/// The kinds of fact that a campaign must both deduce and put to the test.
pub fn expected_kinds() -> Vec<FactKind> {
    let places = [
        ("function", "nounwind noreturn nosync nofree norecurse willreturn mustprogress memory convergent"),
        ("argument", "returned captures readnone readonly writeonly initializes noalias"),
        ("argument", "nonnull align dereferenceable dereferenceable_or_null noundef range nofpclass"),
        ("result", "nonnull align dereferenceable dereferenceable_or_null noundef range nofpclass noalias"),
        ("call", "callees nounwind noreturn nosync nofree willreturn memory tail returns_twice"),
        ("instruction", "dead align"),
    ];
    let kinds = places.into_iter().flat_map(|(place, names)| names.split(' ').map(move |name| (place, name)));
    kinds.chain([("function", "returned values")]).collect()
}

/// A module, and a copy with the facts written into it.
pub struct Analysed<'s> {
    source: &'s str,
    given: Module,
    annotated: Module,
    facts: Facts,
}

/// A property, checked with some effort: a number of executions, or a choice among variations.
pub type Property = fn(&Analysed, u64, &mut Tally) -> Result<(), Failure>;

/// Every property, with its name.
pub const PROPERTIES: [(&str, Property); 7] = [
    ("sound", |analysed, runs, tally| analysed.is_sound(runs, tally)),
    ("deterministic", |analysed, _, _| analysed.is_deterministic()),
    ("monotone", |analysed, effort, _| analysed.is_monotone(effort)),
    ("whole", |analysed, _, _| analysed.resolves_calls_whole()),
    ("round-trip", |analysed, _, _| analysed.survives_round_trips()),
    ("optimize", |analysed, runs, tally| behaves_alike(analysed.source, runs, tally)),
    ("summaries", |analysed, runs, tally| crate::parts::are_sound(analysed.source, runs, tally)),
];

/// Checks some properties of a module. A panic is a failure like any other.
pub fn check(source: &str, properties: &[Property], effort: u64, tally: &mut Tally) -> Result<(), Failure> {
    let checked = catch_unwind(AssertUnwindSafe(|| {
        let analysed = Analysed::new(source, &Options::default().check_fixpoint(true))?;
        properties.iter().try_for_each(|property| property(&analysed, effort, tally))
    }));
    checked.unwrap_or_else(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(failure("panic", message.unwrap_or_default()))
    })
}

fn annotate(source: &str, options: &Options) -> Result<(Module, Facts), Failure> {
    let mut module = load(source).map_err(|error| failure("invalid input", error))?;
    let facts = analyze(&module, options);
    facts.write(&mut module);
    facts.unstable().map_or(Ok(()), |place| Err(failure("no fixpoint", place)))?;
    Ok((module, facts))
}

fn snapshot(source: &str, options: &Options) -> Result<Snapshot, Failure> {
    annotate(source, options).map(|(module, facts)| Snapshot::new(&module, &facts))
}

impl<'s> Analysed<'s> {
    fn new(source: &'s str, options: &Options) -> Result<Self, Failure> {
        let (annotated, facts) = annotate(source, options)?;
        verify::verify(&annotated)
            .first()
            .map_or(Ok(()), |violation| Err(failure("invalid output", violation)))?;
        let given = load(source).map_err(|error| failure("invalid input", error))?;
        Ok(Self { source, given, annotated, facts })
    }

    /// A constant of the annotated module, in the given one.
    fn in_given(&self, value: Value) -> Value {
        let Some(constant) = value.as_const().map(|id| self.annotated.pools.constant(id)) else {
            return value;
        };
        let spell = |module, value| text::Speller::new(module).typed_constant(value);
        let operands = self.given.definitions().flat_map(|(_, body)| body.all_operands());
        let mut constants = operands.copied().filter(|operand| operand.as_const().is_some());
        match constant.kind.operands() {
            [] if self.annotated.pools.struct_body(constant.ty).is_none() => {
                self.given.pools.intern_constant(constant.ty, constant.kind)
            }
            _ => constants
                .find(|&other| spell(&self.given, other) == spell(&self.annotated, value))
                .unwrap_or(value),
        }
    }

    /// No fact is contradicted by an execution that is free of undefined behaviour.
    fn is_sound(&self, runs: u64, tally: &mut Tally) -> Result<(), Failure> {
        let mut claims = Claims::written_in(&self.annotated);
        for facts in self.facts.functions() {
            let dead = self.given[facts.id()].body().into_iter().flat_map(|body| dead_code(body, facts));
            claims.dead.extend(dead.map(|inst| (facts.id(), inst)));
            let values = facts.returned().values.iter().map(|&value| self.in_given(value));
            claims.returned.insert(
                facts.id(),
                values.chain(facts.returned().unresolved.iter().map(|&call| call.into())).collect(),
            );
        }
        // Each module meets other worlds, except while it shrinks.
        let first = if runs < THOROUGH { (self.source.len() as u64) << 16 } else { 0 };
        (0..runs).try_for_each(|seed| {
            execute(&self.given, &claims, first + seed, tally).map_err(|found| {
                failure(format!("false {} {}", found.kind.0, found.kind.1), found.description)
            })
        })
    }

    /// The result is the same with other threads, and with the definitions in the opposite order.
    fn is_deterministic(&self) -> Result<(), Failure> {
        static POOL: LazyLock<ThreadPool> = LazyLock::new(|| {
            ThreadPoolBuilder::new().num_threads(3).build().expect("threads can be started")
        });
        let mut pieces: Vec<&str> = self.source.split("\ndefine ").collect();
        pieces[1..].reverse();
        let other = POOL.install(|| snapshot(&pieces.join("\ndefine "), &Options::default()))?;
        let difference = Snapshot::new(&self.annotated, &self.facts).difference(&other);
        difference.map_or(Ok(()), |difference| Err(failure("not deterministic", difference)))
    }

    /// The places that some defined execution reaches with something other than poison.
    fn reached(&self) -> HashSet<snapshot::Place> {
        let mut tally = Tally { reached: Some(HashSet::new()), ..Tally::default() };
        (0..THOROUGH)
            .for_each(|seed| _ = execute(&self.given, &Claims::written_in(&self.given), seed, &mut tally));
        let by_name = |(id, inst, position): Place| {
            (self.given.display_name(id).into(), inst.map(InstId::index), position)
        };
        tally.reached.into_iter().flatten().map(by_name).collect()
    }

    /// Whether a fact may have been proved but not written, since it could cost a `musttail` call. The more callees of
    /// such a call are known, the more functions that concerns.
    fn may_be_withheld(&self, kind: &str, (name, inst, position): &snapshot::Place) -> bool {
        let (module, id) = (&self.annotated, self.annotated.find_global(name));
        let callees = |body: &Body, inst| {
            let listed = body.attachment(inst, MdKind::CALLEES).and_then(|list| module.metadata.tuple(list));
            let listed = listed.into_iter().flatten().filter_map(|callee| callee.as_constant()?.as_global());
            listed
                .chain(body.call(inst).and_then(|call| module.direct_callee(call.callee)))
                .collect::<Vec<_>>()
        };
        let is_bound = |function: GlobalId| {
            module.definitions().any(|(caller, body)| {
                let mut calls = body.calls().filter(|(_, call)| call.info.tail == TailKind::MustTail);
                calls.any(|(inst, _)| caller == function || callees(body, inst).contains(&function))
            })
        };
        let concerned = match id.and_then(|id| module[id].body()).zip(*inst) {
            Some((body, inst)) => callees(body, InstId::new(inst)),
            None => Vec::from_iter(id),
        };
        matches!((kind, position), ("range" | "nofpclass", Position::Result))
            && concerned.into_iter().any(is_bound)
    }

    /// Skipping a deduction, or making a function `weak`, yields no stronger fact. Where there is only
    /// poison or undefined behaviour every fact is true, and it does not matter which are written.
    ///
    /// Widening is the exception, as ever: ranges are rounded on a cycle of calls, and a `weak` function cuts the cycle.
    fn is_monotone(&self, effort: u64) -> Result<(), Failure> {
        let (full, reached) = (Snapshot::new(&self.annotated, &self.facts), LazyCell::new(|| self.reached()));
        let no_stronger = |weaker: Snapshot, how: &str, may_cut_cycle: bool| match full
            .lacks(&weaker)
            .into_iter()
            .filter(|(kind, place, _)| {
                !(may_cut_cycle && *kind == "range" || self.may_be_withheld(kind, place))
            })
            .find(|fact| reached.contains(&fact.1))
        {
            Some((kind, place, fact)) => {
                Err(failure(format!("stronger {kind}"), format!("{place:?}: {fact}, {how}")))
            }
            None => Ok(()),
        };
        let recursions = Recursions::new(&self.annotated);
        let definitions: Vec<usize> =
            self.source.match_indices("\ndefine ").map(|found| found.0 + found.1.len()).collect();
        // With little effort, the module itself picks one variation of each kind.
        let chosen = |count: usize| {
            (0..count).filter(move |index| effort >= THOROUGH || *index == self.source.len() % count)
        };
        for skipped in chosen(Deduction::ALL.len()).map(|index| Deduction::ALL[index]) {
            no_stronger(
                snapshot(self.source, &Options::default().skip(skipped))?,
                &format!("without {}", skipped.name()),
                false,
            )?;
        }
        for (head, tail) in chosen(definitions.len()).map(|index| self.source.split_at(definitions[index])) {
            let bare =
                ["internal ", "linkonce_odr ", "weak "].iter().find_map(|linkage| tail.strip_prefix(linkage));
            let weakened = format!("{head}weak {}", bare.unwrap_or(tail));
            let name = tail.split(['@', '(']).find(|word| self.given.find_global(word).is_some());
            no_stronger(
                snapshot(&weakened, &Options::default())?,
                &format!("when @{} is weak", name.unwrap_or_default()),
                name.and_then(|name| self.given.find_global(name)).is_some_and(|id| recursions.has(id)),
            )?;
        }
        Ok(())
    }

    /// Whether a function returns only arguments and constants, through a body that is exact.
    fn is_transparent(&self, id: GlobalId) -> bool {
        self.facts.function(id).is_some_and(|facts| {
            let returned = facts.returned();
            self.given.has_exact_definition(id)
                && returned.unresolved.is_empty()
                && returned.values.iter().all(|value| value.as_inst().is_none())
        })
    }

    /// The functions that a call may reach, as far as that is written down.
    fn possible_callees(&self, body: &Body, inst: InstId) -> Vec<GlobalId> {
        match body.call(inst).map(|call| call.callee.as_global()) {
            Some(Some(id)) if self.given[id].function().is_some() => vec![id],
            Some(_) => self.given.globals.keys().collect(),
            None => Vec::new(),
        }
    }

    /// A returned call is either listed or wholly replaced, and a listed one lends none of its values.
    fn resolves_calls_whole(&self) -> Result<(), Failure> {
        for (id, body) in self.annotated.definitions() {
            let Some(facts) = self.facts.function(id) else { continue };
            let (returned, name) = (facts.returned(), self.given.display_name(id));
            let is_live = |inst: &InstId| !facts.dead_code().iter().any(|run| run.contains(inst));
            let rets = body.insts().filter(|&inst| body[inst].op == Op::Ret).filter(is_live);
            for call in rets
                .filter_map(|ret| body.operands(ret).first()?.as_inst())
                .filter(|&inst| body.call(inst).is_some())
            {
                if !returned.unresolved.contains(&call)
                    && !self.possible_callees(body, call).into_iter().any(|id| self.is_transparent(id))
                {
                    return Err(failure("an opaque call is resolved", format!("{call} in @{name}")));
                }
            }
            let resolved = body.insts().filter(|inst| !returned.unresolved.contains(inst));
            let sources = resolved
                .flat_map(|inst| self.possible_callees(body, inst))
                .filter(|&id| self.is_transparent(id));
            let lent: Vec<Value> = sources
                .filter_map(|id| self.facts.function(id))
                .flat_map(|facts| facts.returned().values.clone())
                .collect();
            let is_undefined = |value| {
                matches!(self.annotated.pools.constant_kind(value), Some(attrium_ir::ConstantKind::Undef))
            };
            let is_stale = |&&value: &&Value| {
                value.is_constant()
                    && !is_undefined(value)
                    && !body.all_operands().contains(&value)
                    && !lent.contains(&value)
            };
            if let Some(&value) = returned.values.iter().find(is_stale) {
                let value = text::Speller::new(&self.annotated).constant(value);
                return Err(failure("a call is partly resolved", format!("@{name} returns {value}")));
            }
        }
        Ok(())
    }

    /// The annotated module reads back the same from text and from bitcode.
    fn survives_round_trips(&self) -> Result<(), Failure> {
        let printed = text::to_string(&self.annotated);
        let from_text = load(&printed).map_err(|error| failure("unreadable text", error))?;
        let mut bytes = Vec::new();
        bitcode::write(&self.annotated, &mut bytes).map_err(|error| failure("unwritable bitcode", error))?;
        let from_bitcode =
            bitcode::read("generated.bc", &bytes).map_err(|error| failure("unreadable bitcode", error))?;
        let lines = |text: &str| {
            text.lines().filter(|line| !line.starts_with(';')).map(String::from).collect::<Vec<_>>()
        };
        for (form, module) in [("text", Some(&from_text)), ("bitcode", from_bitcode.first())] {
            let (before, after) = (lines(&printed), lines(&module.map(text::to_string).unwrap_or_default()));
            if before != after {
                let line = before.iter().zip(&after).find(|(before, after)| before != after);
                return Err(failure(format!("changed by {form}"), format!("{line:?}")));
            }
        }
        Ok(())
    }
}
