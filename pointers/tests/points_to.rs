//! Checks the points-to analysis against the comments in `points_to/*.ll`.
//!
//! A file holds several modules, each after a line that starts with `;;`. One line is one instruction.
//! - `; targets: a b` or `; targets: unknown` follows a call.
//! - `; callbacks: a b (1 ?)` follows a call: the targets, and where their arguments come from.
//! - `; yields: 1 @g uninit` or `; yields: unknown` follows a load: its cell's initial and stored values.
//! - `; callers: known` or `; callers: unknown` follows the head of a definition.

use std::collections::BTreeSet;
use std::fmt::Write;

use attrium_frontend::{text, upgrade, verify};
use attrium_ir::{ConstantKind, GlobalId, InstId, Module, Op, Value};
use attrium_program::models::{Library, Models};
use attrium_program::points_to::{PointsTo, TargetSetId};

const LINUX: &str = "target datalayout = \"e-i64:64\"\ntarget triple = \"x86_64-unknown-linux-gnu\"\n";

fn solve(source: &str) -> (Module, PointsTo) {
    let source = if source.contains("target ") { source.into() } else { format!("{LINUX}{source}") };
    let mut module =
        text::parse("case", source.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{source}"));
    upgrade::upgrade(&mut module);
    let violations = verify::verify(&module);
    assert!(violations.is_empty(), "{violations:?}\n{source}");
    let result = points_to(&module, &Models::builtin());
    (module, result)
}

fn sorted(words: impl IntoIterator<Item = String>) -> String {
    let words: Vec<String> = words.into_iter().collect::<BTreeSet<_>>().into_iter().collect();
    if words.is_empty() { "none".into() } else { words.join(" ") }
}

fn spell(module: &Module, function: GlobalId, value: Value) -> String {
    let local = || module[function].body()?.name(value).map(|name| format!("%{}", name.escape_ascii()));
    match (value.as_global(), module.pools.constant_kind(value)) {
        (Some(id), _) => format!("@{}", module.display_name(id)),
        (_, Some(ConstantKind::Int(_))) => module.pools.as_signed(value).unwrap().to_string(),
        (_, Some(ConstantKind::Float(bits))) => format!("{bits:#x}"),
        (_, Some(ConstantKind::Zero)) => "null".into(),
        _ => local().expect("a named value"),
    }
}

fn answer(
    module: &Module,
    result: &PointsTo,
    function: GlobalId,
    inst: InstId,
    question: &str,
) -> Option<String> {
    let names =
        |set: TargetSetId| sorted(result.target_set(set).iter().map(|&id| module.display_name(id).into()));
    let call = || module[function].body().unwrap()[inst].op.call_id().expect("a call");
    Some(match question {
        "callers" => (!result.has_unknown_callers(function)).then_some("known")?.into(),
        "targets" => names(result.targets(function, call())?),
        "callbacks" => sorted(result.callbacks(function, call()).iter().map(|callback| {
            let args: Vec<_> =
                callback.args.iter().map(|arg| arg.map_or("?".into(), |at| at.to_string())).collect();
            format!("{} ({})", names(callback.targets), args.join(" "))
        })),
        "yields" => {
            assert!(matches!(module[function].body().unwrap()[inst].op, Op::Load(_)));
            let cells = result.cell_set(result.cells(function, inst)?);
            let mut values = Vec::new();
            for initial in cells.iter().map(|&cell| result.initial(cell)) {
                values.extend(initial.constants.iter().map(|&value| spell(module, function, value)));
                values.extend(initial.uninitialised.then(|| "uninit".into()));
            }
            for (id, body) in module.definitions() {
                let stores = body.insts().filter(|&inst| matches!(body[inst].op, Op::Store(_)));
                let stores = stores.filter(|&store| {
                    result
                        .cells(id, store)
                        .is_some_and(|set| result.cell_set(set).iter().any(|cell| cells.contains(cell)))
                });
                values.extend(stores.map(|store| spell(module, id, body.operands(store)[0])));
            }
            sorted(values)
        }
        _ => panic!("no question is called `{question}`"),
    })
}

/// Returns the number of expectations, and adds those that fail to `failures`.
fn check(source: &str, failures: &mut String) -> usize {
    let (module, result) = solve(source);
    let cautious = PointsTo::conservative(&module);
    for (id, _) in module.definitions().filter(|&(id, _)| !cautious.has_unknown_callers(id)) {
        assert!(!result.has_unknown_callers(id) || source.contains("naked"), "{source}");
    }
    let (mut function, mut next, mut count) = (None, 0, 0);
    for line in source.lines() {
        let (code, comment) = line.split_once(';').unwrap_or((line, ""));
        if code.starts_with("define") {
            (function, next) = (module.find_global(code.split(['@', '(']).nth(1).unwrap()), 0);
        }
        if let (false, Some((question, expected))) = (code.trim().is_empty(), comment.trim().split_once(": "))
        {
            let found = answer(&module, &result, function.unwrap(), InstId::from_u32(next), question);
            let found = found.as_deref().unwrap_or("unknown");
            if found != expected {
                writeln!(failures, "{}\n{line}\n  found: {found}", source.lines().next().unwrap()).unwrap();
            }
            count += 1;
        }
        next += u32::from(code.starts_with("  ") && !code.trim().is_empty());
    }
    count
}

/// The same module with its globals in the opposite order.
fn reversed(source: &str) -> String {
    let mut items = vec![String::new()];
    for line in source.lines() {
        if line.starts_with(['@', '!']) || line.starts_with("de") {
            items.push(String::new());
        }
        writeln!(items.last_mut().unwrap(), "{line}").unwrap();
    }
    items[1..].reverse();
    items.concat()
}

fn points_to(module: &attrium_ir::Module, models: &Models) -> attrium_program::points_to::PointsTo {
    let contracts = Default::default();
    attrium_pointers::solve(
        &attrium_program::Program::new(module, Library::bind(module, models), &contracts),
        false,
    )
}

#[test]
fn every_comment_holds_in_either_order_of_definitions() {
    let mut failures = String::new();
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/points_to")).unwrap() {
        let file = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        for case in file.split("\n;;").map(|case| format!(";{case}")) {
            assert!(check(&case, &mut failures) > 0, "{case}");
            check(&reversed(&case), &mut failures);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

#[test]
fn many_calls_through_one_large_table_share_one_set() {
    let count = 3000;
    let table: Vec<_> = (0..count).map(|index| format!("ptr @g{index}")).collect();
    let source = format!("@table = internal constant [{count} x ptr] [{}]\n", table.join(", "))
        + "define void @main(i64 %i) { call ptr @g0(ptr null, i64 %i)\n ret void }\n"
        + &repeat(count, |index| {
            format!(
                "define internal ptr @g{index}(ptr %p, i64 %i) {{
                   %at = getelementptr inbounds ptr, ptr @table, i64 %i
                   %f = load ptr, ptr %at
                   %r = call ptr %f(ptr %p, i64 %i)
                   ret ptr %r
                 }}"
            )
        });
    let (module, result) = solve(&source);
    assert_eq!(result.target_set_count(), 1);
    for (id, body) in module.definitions().skip(1) {
        let set = result.targets(id, body.calls().next().unwrap().1.id).unwrap();
        assert_eq!((result.target_set(set).len(), result.has_unknown_callers(id)), (count, false));
    }
}

/// Each link adds its own function and its own object, so exact sets would be quadratic.
#[test]
fn a_chain_that_outgrows_the_limits_stays_sound_at_any_thread_count() {
    let count = 300;
    let source = repeat(count, |index| {
        format!(
            "define internal void @g{index}(ptr %f, ptr %p, i1 %c) {{
               %own = alloca i32
               store i32 {index}, ptr %own
               %v = load i32, ptr %p
               call void %f()
               %g = select i1 %c, ptr %f, ptr @h{index}
               %q = select i1 %c, ptr %p, ptr %own
               call void @g{}(ptr %g, ptr %q, i1 %c)
               ret void
             }}
             define internal void @h{index}() {{ ret void }}",
            index + 1
        )
    }) + &format!("define internal void @g{count}(ptr %f, ptr %p, i1 %c) {{ ret void }}")
        + "define void @export(i1 %c, ptr %outside) { call void @g0(ptr null, ptr null, i1 %c)\n ret void }";
    let answers = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let (module, result) = pool.install(|| solve(&source));
        let link = |index| {
            let id = module.find_global(format!("g{index}")).unwrap();
            let ask = |inst, question| answer(&module, &result, id, InstId::from_u32(inst), question);
            (ask(3, "targets"), ask(2, "yields"), result.cells(id, InstId::from_u32(2)))
        };
        (0..count).map(link).collect::<Vec<_>>()
    };
    let serial = answers(1);
    assert_eq!(serial, answers(4));
    assert_eq!(serial[3].0.as_deref(), Some("h0 h1 h2"));
    assert_eq!((&serial[count - 1].0, &serial[count - 1].1), (&None, &None));
    for (index, (targets, yields, _)) in serial.iter().enumerate().skip(1) {
        assert!(targets.as_ref().is_none_or(|names| names.split(' ').count() == index));
        assert!(yields.as_ref().is_none_or(|values| values.split(' ').count() > index));
    }
}
