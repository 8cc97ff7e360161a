//! Cuts a module into libraries and their user, and holds what follows from the libraries' summaries to runs of the whole.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use attrium_answers::check::{Callees, Requirement, Rule, Surroundings, check};
use attrium_answers::summarize::{Request, summarize};
use attrium_answers::{Names, Pattern, Verdict};
use attrium_attributes::{Facts, Options, analyze};
use attrium_frontend::input::{self, File, Program, Role};
use attrium_frontend::text;
use attrium_ir::{AttrList, AttrListId, AttrSetId, Attribute, GlobalId, GlobalKind, Linkage, Module, Value};
use attrium_oracle::interpret::{Claims, Tally, execute};
use attrium_program::declared_attributes;
use attrium_program::models::{Library, Models};
use attrium_program::outline::is_outline;
use attrium_program::summary::join;
use rustc_hash::FxBuildHasher;

use crate::failure::{Failure, failure};
use crate::{THOROUGH, dead_code, load};

/// The user is part 0.
const PARTS: u64 = 3;

/// What the rules forbid.
const FORBIDDEN: [&str; 6] = ["@alloc", "@lock", "@abort", "@recursion", "f1", "callback*"];

fn parsed(source: &str) -> Result<Module, Failure> {
    load(source).map_err(|error| failure("invalid input", error))
}

/// The globals that a definition names.
fn named_by(module: &Module, id: GlobalId) -> Vec<GlobalId> {
    let in_body = module[id].body().into_iter().flat_map(|body| body.all_operands()).copied();
    let (mut pending, mut named): (Vec<Value>, _) =
        (module[id].operands().chain(in_body).collect(), Vec::new());
    while let Some(value) = pending.pop() {
        named.extend(value.as_global());
        pending.extend(module.pools.constant_kind(value).iter().flat_map(|kind| kind.operands()));
    }
    named
}

/// The text of each part. A symbol that another part names is no longer internal.
fn cut(source: &str, seed: u64) -> Result<Vec<String>, Failure> {
    let whole = parsed(source)?;
    let part_of = |id: GlobalId| {
        let owner = if let GlobalKind::Alias(target) = whole[id].kind {
            target.as_global().unwrap_or(id)
        } else {
            id
        };
        (FxBuildHasher.hash_one((seed, whole.name(owner))) >> 8) % PARTS
    };
    let mut shared: BTreeSet<GlobalId> =
        attrium_program::address_taken::named_in_any_assembly(&whole).into_iter().collect();
    for id in whole.globals.keys() {
        shared.extend(named_by(&whole, id).into_iter().filter(|&other| part_of(other) != part_of(id)));
    }
    let part = |number| {
        let mut module = parsed(source)?;
        for (id, global) in module.globals.iter_mut().filter(|entry| !entry.1.is_declaration()) {
            if part_of(id) != number {
                let function = whole.direct_callee(id.into()).or(named_by(&whole, id).first().copied());
                match &mut global.kind {
                    GlobalKind::Function(function) => (function.body, function.personality) = (None, None),
                    GlobalKind::Variable(variable) => variable.initializer = None,
                    kind => {
                        let mut declared =
                            function.and_then(|it| whole[it].function()).cloned().unwrap_or_default();
                        (declared.body, declared.personality) = (None, None);
                        *kind = GlobalKind::Function(declared);
                    }
                }
                // What nothing here names must not be taken for a need.
                global.linkage = if shared.contains(&id) || !global.linkage.is_local() {
                    Linkage::External
                } else {
                    Linkage::ExternWeak
                };
            } else if shared.contains(&id) && global.linkage.is_local() {
                global.linkage = Linkage::External;
            }
        }
        let text = text::to_string(&module);
        Ok(text
            .lines()
            .filter(|line| !line.contains("extern_weak") || source.contains(line))
            .flat_map(|line| [line, "\n"])
            .collect())
    };
    (0..PARTS).map(part).collect()
}

fn link(part: &str, models: &Models, for_questions: bool) -> Result<Program, Failure> {
    let file = File::new("part.ll", part.as_bytes().to_vec(), Role::Program);
    let mut verified = input::parse(vec![file])
        .and_then(input::Parsed::verify)
        .map_err(|error| failure("invalid part", error))?;
    let contested = join(&mut verified, models.summaries(), for_questions)
        .map_err(|error| failure("invalid outline", error))?;
    let mut program = verified.link().map_err(|error| failure("parts that do not link", error))?;
    contested.mark(&mut program.module);
    Ok(program)
}

/// Adds to a function of `to` the attributes that the module `from` has in `list`.
fn claim(to: &mut Module, id: GlobalId, from: &Module, list: AttrListId) {
    let (pools, new) = (&to.pools, from.pools.attr_list(list));
    let old = pools.attr_list(declared_attributes(to, id));
    let bound = |value| Some(pools.int(from.constant_type(value)?, from.pools.as_signed(value)?));
    let moved = |attribute: &Attribute| match *attribute {
        Attribute::Flag(_) | Attribute::Int(..) => Some(attribute.clone()),
        Attribute::Range(first, end) => Some(Attribute::Range(bound(first)?, bound(end)?)),
        _ => None,
    };
    let both = |old: AttrSetId, new: AttrSetId| {
        let new: Vec<Attribute> = from.pools.attr_set(new).as_slice().iter().filter_map(moved).collect();
        let kept = pools
            .attr_set(old)
            .as_slice()
            .iter()
            .filter(|it| new.iter().all(|other| other.kind() != it.kind()));
        pools.intern_attr_set(kept.chain(&new).cloned().collect())
    };
    let params =
        (0..old.params.len().max(new.params.len())).map(|at| both(old.param(at), new.param(at))).collect();
    let list = pools.intern_attr_list(AttrList {
        function: both(old.function, new.function),
        ret: both(old.ret, new.ret),
        params,
    });
    to.globals[id].function_mut().into_iter().for_each(|function| function.attributes = list);
}

/// Runs the whole module against the facts about `part`, and against the models that hold there.
fn hold(
    source: &str,
    (part, facts): (&Module, &Facts),
    models: &Models,
    runs: u64,
    tally: &mut Tally,
) -> Result<(), Failure> {
    let (given, mut annotated, library) = (parsed(source)?, parsed(source)?, Library::bind(part, models));
    let mut dead = Vec::new();
    for (id, body) in given.definitions() {
        let Some(there) = part.find_global(given.name(id)) else { continue };
        if library.activities(there).is_none() {
            claim(&mut annotated, id, part, library.attributes(there));
        }
        let Some(facts) = facts.function(there) else { continue };
        claim(&mut annotated, id, part, facts.attributes());
        match is_outline(part, there) {
            true => dead.extend(body.insts().filter(|_| !facts.is_called()).map(|inst| (id, inst))),
            false => dead.extend(dead_code(body, facts).map(|inst| (id, inst))),
        }
    }
    let mut claims = Claims::written_in(&annotated);
    claims.dead.extend(dead);
    let first = if runs < THOROUGH { (source.len() as u64) << 16 } else { 0 };
    (0..runs).try_for_each(|seed| {
        execute(&given, &claims, first + seed, tally).map_err(|found| {
            failure(format!("false {} {} from summaries", found.kind.0, found.kind.1), found.description)
        })
    })
}

/// Each rule and function, with its verdict.
fn verdicts(module: &mut Module, options: &Options) -> Result<Vec<(String, String, Verdict)>, Failure> {
    let requirements =
        FORBIDDEN.iter().filter_map(|text| Callees::parse(text).ok()).map(Requirement::NeverCalls).collect();
    let (rule, names) =
        (Rule { functions: vec![Pattern::new("*")], requirements, ..Rule::default() }, Names::new(module));
    let findings = check(module, &names, options, &Surroundings::default(), &[rule])
        .map_err(|error| failure("check", error))?;
    Ok(findings.results.into_iter().map(|it| (it.requirement, it.function, it.verdict)).collect())
}

fn check_cut(source: &str, seed: u64, runs: u64, tally: &mut Tally) -> Result<(), Failure> {
    let (parts, mut models) = (cut(source, seed)?, Models::builtin());
    for part in parts[1..].iter().rev() {
        let (mut module, options) =
            (link(part, &models, false)?.module, Options::default().models(models.clone()));
        let request = Request { native_copies: &[], code: None, uses: &[] };
        let summary =
            summarize(&mut module, &options, &request).map_err(|error| failure("no summary", error))?;
        models
            .add("part.models", &summary)
            .map_err(|error| failure("unreadable summary", format!("{error}\n{summary}")))?;
    }
    let options = Options::default().models(models.clone()).check_fixpoint(true);
    let user = link(&parts[0], &models, false)?.module;
    hold(source, (&user, &analyze(&user, &options)), &models, runs, tally)?;

    // The interpreter may take another copy of an inline function, where a question takes all copies to be alike.
    if source.contains("_odr ") {
        return Ok(());
    }
    let (mut whole, mut outlined) = (parsed(source)?, link(&parts[0], &models, true)?);
    let visible = whole.globals.iter().filter(|(_, global)| !global.linkage.is_local());
    outlined.close(&visible.map(|(id, _)| whole.name(id)).collect::<Vec<_>>());
    hold(source, (&outlined.module, &analyze(&outlined.module, &options)), &models, runs, tally)?;

    let of_whole = verdicts(&mut whole, &Options::default())?;
    for (rule, function, _) in
        verdicts(&mut outlined.module, &options)?.into_iter().filter(|it| it.2 == Verdict::Holds)
    {
        *tally.tested.entry(("summaries", "pass")).or_default() += 1;
        if of_whole.contains(&(rule.clone(), function.clone(), Verdict::Broken)) {
            return Err(failure("wrong pass from summaries", format!("@{function} {rule}")));
        }
    }
    Ok(())
}

/// No run of the whole contradicts a summary or what follows from it, and no rule passes that the whole breaks.
pub fn are_sound(source: &str, effort: u64, tally: &mut Tally) -> Result<(), Failure> {
    // While a module shrinks, its cuts must stay the same.
    let seeds = if effort < THOROUGH { source.len() as u64..source.len() as u64 + 1 } else { 0..6 };
    seeds.into_iter().try_for_each(|seed| check_cut(source, seed, effort, tally))
}
