//! What the search reads in a body besides its calls, as marks and notes for the body's outline; and reading those.
//!
//! They are found by the search's own means, and hold for any user of the library: a call that leaves it is taken to
//! come back, and a loop is examined both as if such a call polled and as if it did not.

use attrium_ir::attributes::ModRef;
use attrium_ir::effects::Effects;
use attrium_ir::{EntityRef, GlobalId, InstId, Op};
use attrium_program::contract::Traits;
use attrium_program::models::Activities;
use attrium_program::outline::Marks;
use attrium_program::source::Places;
use rustc_hash::FxHashMap;

use super::additions::idioms_in;
use super::handlers::is_for_mild_signal;
use super::idioms::IDIOMS;
use super::lowering::{self, Target};
use super::polling::{self, Polling, Pollings, flood};
use super::{RENAMED, Ruling, Search, Searcher, Visit, Way, aborts, hazards, libraries, replaced_by, spins};
use crate::control::nounwind::is_contained;
use crate::framework::{LiveCall, Reason, Scope, Step};
use crate::registry;
use crate::why::Optimised;
use crate::why::edges::calls_its_operand;

/// Something that an instruction does, and that no call of the outline shows.
pub(crate) struct Note {
    /// Of the module's own body.
    pub inst: InstId,
    pub marks: Vec<String>,
    pub text: Option<String>,
}

/// The marks of one function and of its calls, and its notes.
#[derive(Default)]
pub(crate) struct Record {
    pub marks: Vec<String>,
    /// The calls that the outline has, by their instructions in the view.
    pub calls: FxHashMap<InstId, Vec<String>>,
    pub notes: Vec<Note>,
}

pub(crate) struct Recorder<'r> {
    searcher: &'r Searcher<'r>,
    places: &'r Places<'r>,
    optimised: Optimised<'r>,
    /// If the calls that leave the library do nothing, and if they poll.
    pollings: [Pollings; 2],
    environment: Vec<GlobalId>,
}

fn words<const N: usize>(all: [(bool, &str); N]) -> Vec<String> {
    all.into_iter().filter(|word| word.0).map(|word| word.1.into()).collect()
}

/// Whether no exception of a call leaves the function, even by way of its handler.
fn is_caught(scope: Scope<'_>, call: LiveCall<'_>) -> bool {
    let (view, pad) =
        (scope.view, scope.view.call(call.site).destinations.last().and_then(|it| it.as_block()));
    let resumes = |pad| {
        let after = flood(pad, |block| view.cfg.successors(block).iter().copied());
        let unwinds = |inst: &&InstId| view.body[**inst].effects().contains(Effects::UNWIND);
        view.effectful.iter().filter(unwinds).any(|&inst| after.contains(view.block(inst).index()))
    };
    is_contained(scope.stage.function(scope.node).call(call.id)) && pad.is_some_and(|pad| !resumes(pad))
}

impl<'r> Recorder<'r> {
    pub fn new(searcher: &'r Searcher<'r>, places: &'r Places<'r>) -> Self {
        let (stage, module) = (searcher.examiner.stage, searcher.examiner.module());
        Self {
            searcher,
            places,
            optimised: Optimised::new(module),
            pollings: [Polling::default(), Polling::POLL].map(|open| Pollings::solve(stage, Some(open))),
            environment: hazards::environment_variables(module),
        }
    }

    /// What ends the process after a call, as [`Exits`](super::exits::Exits) reads it.
    fn fatal_marks(
        &self,
        scope: Scope<'_>,
        call: LiveCall<'_>,
        [plain, guarded]: &[super::exits::FatalPaths; 2],
    ) -> Vec<String> {
        let (id, is_invoked) = (call.id.index(), matches!(scope.view.body[call.site.inst].op, Op::Invoke(_)));
        words([
            (plain.doomed[id], "doomed"),
            (!plain.doomed[id] && guarded.doomed[id], "doomed-if-guarded"),
            (is_invoked && plain.guarded[id] && !scope.has(Traits::NO_UNWIND), "guarded"),
            (is_invoked && !guarded.guarded[id], "handled"),
        ])
    }

    pub fn record(&self, scope: Scope<'_>) -> Record {
        let (module, view, id) = (self.searcher.examiner.module(), scope.view, scope.function.id);
        let (exits, is_optimised) = (&self.searcher.exits, self.optimised.contains(id));
        let (fatal_paths, mut record) =
            ([false, true].map(|is_guarded| exits.fatal_paths(scope, is_guarded)), Record::default());
        let target = Target::of(module, id, self.searcher.has_lazy_thread_locals);
        let [sure, possible] = self.pollings.each_ref().map(|pollings| spins::polls_in(scope, pollings));
        let mut is_untraced = false;
        for inst in view.cfg.reverse_postorder().iter().flat_map(|&block| view.body.block_insts(block)) {
            let Some(original) = view.original(inst) else { continue };
            let (call, access) = (scope.call_at(inst), module.memory_access(&view.body, inst));
            let mut common = words([(!scope.reach.is_live(inst), "dead")]);
            common.extend(
                call.filter(|_| common.is_empty())
                    .map(|call| self.fatal_marks(scope, call, &fatal_paths))
                    .unwrap_or_default(),
            );
            let mut note = |marks: Vec<String>, text| {
                record.notes.push(Note { inst: original, marks: [marks, common.clone()].concat(), text })
            };
            let plain = words([
                (hazards::names_any(scope, inst, &self.environment), "environ"),
                (
                    access.is_some_and(|it| it.volatile && polling::is_fixed_address(scope, it.pointer)),
                    "device",
                ),
                (sure.contains(&inst), "spins"),
                (possible.contains(&inst) && !sure.contains(&inst), "may-spin"),
            ]);
            plain.into_iter().for_each(|mark| note(vec![mark], None));
            for (symbol, does) in lowering::calls(scope, &target, inst) {
                let does = does.iter_names().map(|(name, _)| format!("does={}", name.to_lowercase()));
                note(["lowered".into()].into_iter().chain(does).collect(), Some(symbol));
            }
            let writes = access.is_some_and(|access| access.kind.contains(ModRef::WRITE));
            is_untraced |= is_optimised && writes && self.places.is_untraced(id, original);

            let Some(call) = call else { continue };
            let name = call.site.callee.map_or(&[][..], |callee| module.name(callee));
            let has_text = is_optimised
                && replaced_by(name, true).next().is_some()
                && libraries::is_given_text(scope, call);
            if call.site.intrinsic.is_some()
                && !calls_its_operand(scope, call)
                && !aborts(name)
                && name != b"llvm.debugtrap"
            {
                // A rule may name the library function that it stands for.
                let stem = name.split(|&byte| byte == b'.').nth(1).unwrap_or_default();
                if attrium_frontend::link::is_in_c_library(stem) || replaced_by(name, true).next().is_some() {
                    note(
                        words([(true, "intrinsic"), (has_text, "text")]),
                        Some(format!("llvm.{}", stem.escape_ascii())),
                    );
                }
                continue;
            }
            let own = words([
                (is_caught(scope, call), "nounwind"),
                (hazards::throws_in_vain(scope, call), "in-vain"),
                (libraries::loads_locale(scope, call), "locale"),
                (is_for_mild_signal(self.searcher.examiner, scope, call), "mild"),
                (has_text, "text"),
            ]);
            record.calls.insert(inst, [own, common].concat());
        }
        self.record_breaches(scope, &mut record);
        record.marks = words([(is_optimised, "optimised"), (is_untraced, "untraced")]);
        record.marks.extend(exits.marks(scope.node).into_iter().flatten().map(String::from));
        record.marks.extend(self.pollings[0].marks(scope.node));
        record.marks.extend(idioms_in(self.searcher.idioms(), scope).map(|call| IDIOMS[call.0].0.into()));
        record.marks.dedup();
        record
    }

    /// Notes the first instruction that breaks each fact which an outline's calls otherwise decide.
    fn record_breaches(&self, scope: Scope<'_>, record: &mut Record) {
        let (examiner, view) = (self.searcher.examiner, scope.view);
        for name in registry::by_calls()
            .filter(|name| !scope.stage.traits[scope.node].intersects(Traits::named(name)))
        {
            let is_own = |step: &Step| {
                let is_kept = step
                    .inst
                    .and_then(|inst| view.value_of(inst.into()).as_inst())
                    .is_some_and(|it| record.calls.contains_key(&it));
                step.inst.is_some() && (!is_kept || step.other.is_none() && step.unknown.is_none())
            };
            let causes = examiner
                .replay(name, scope.node)
                .reasons
                .into_iter()
                .filter(|it| it.next.is_none())
                .map(|it| it.step);
            let line =
                |step: &Step| self.places.of_instruction(step.function, step.inst?).map(|place| place.line);
            let Some(step) = causes.filter(is_own).min_by_key(|step| (!step.is_certain, line(step))) else {
                continue;
            };
            let other = step.other.map(|id| examiner.module().display_name(id)).unwrap_or_default();
            let marks = vec![format!("{}={name}", if step.is_certain { "breaks" } else { "may-break" })];
            record.notes.extend(step.inst.map(|inst| Note {
                inst,
                marks,
                text: Some(step.text.replace("{}", &other)),
            }));
        }
    }
}

impl Search<'_> {
    /// What a note of an outline means for the rule.
    pub(super) fn note_reasons(
        &self,
        scope: Scope<'_>,
        call: LiveCall<'_>,
        [way, own_way]: [Way; 2],
        reasons: &mut Vec<Reason<Visit>>,
    ) {
        let (marks, rule): (Marks<'_>, _) = (scope.marks_at(call), self.rule);
        let step = |text| self.examiner.stage.step(scope.node, Some(call.site.inst), text);
        let with_symbol = |text, symbol: &str| Step {
            symbol: Some(self.examiner.module().pools.intern_symbol(symbol)),
            ..step(text)
        };
        let counts = own_way != Way::Doomed;
        if marks.has("environ")
            && counts
            && rule.hazards.contains(attrium_program::models::Hazards::ENVIRONMENT)
        {
            reasons.push(Reason::cause(step("uses the variable environ")));
        } else if marks.has("device") && counts && rule.activities.contains(Activities::IO) {
            reasons.push(Reason::cause(step("accesses a device's register")));
        } else if marks.has("lowered") {
            let does =
                marks.values("does").filter_map(|name| Activities::from_name(&name.to_uppercase())).collect();
            let is_hazard = self.hazard(marks.text.as_bytes(), way).is_some();
            self.hidden_call(
                (marks.text, does),
                is_hazard,
                step("may be compiled to a call of {}"),
                way,
                reasons,
            );
        } else if marks.has("intrinsic") {
            let is_named = |name: &str| (rule.of_symbol)(name) == Some(Ruling::Named);
            reasons.extend(is_named(marks.text).then(|| Reason::cause(with_symbol("calls {}", marks.text))));
            let originals = replaced_by(marks.text.as_bytes(), marks.has("text"));
            let original =
                originals.filter(|_| rule.optimised.contains(scope.function.id)).find(|name| is_named(name));
            reasons.extend(original.map(|name| Reason::cause(with_symbol(RENAMED, name).in_doubt())));
            self.replacement_reasons(scope, (call, marks.text.as_bytes()), way, reasons);
        }
    }
}
