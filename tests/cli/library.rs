//! The library's interface, beyond its documented examples.

use attrium::{Attribute, Edits, Error, Facts, Instruction, Options, Program};

const SHAPES: &str = include_str!("../../examples/shapes.ll");

const CALLS: &str = "
declare i64 @strlen(ptr)
define i32 @f(i32 %x, ptr %text) {
  %a = add i32 %x, 1
  %b = add i32 %a, 2
  %plain = call i64 @strlen(ptr %text)
  %replaced = call i64 @strlen(ptr %text) nobuiltin
  ret i32 %b
}
define i32 @g(i32 %y) {
  ret i32 %y
}";

fn instructions<'f>(facts: &'f Facts<'_>, function: &str) -> Vec<Instruction<'f>> {
    facts.function(function).unwrap().instructions().collect()
}

#[test]
fn facts_cover_indirect_calls_and_dead_code() {
    let program = Program::from_bytes("shapes.ll", SHAPES).unwrap();
    let facts = program.solve(&Options::default());
    let area = facts.function("area").unwrap();
    let call = area.live_calls().find(|call| call.direct_callee().is_none()).unwrap();
    assert_eq!(format!("{:?}", call.callees().unwrap()), "[@rectangle, @square]");
    assert!(call.has(Attribute::ReadOnly) && !call.has(Attribute::ReadNone));
    assert!(area.arguments().last().unwrap().has(Attribute::NoCapture));
    assert!(area.instructions().any(|inst| !inst.is_live()));
    assert!(matches!(facts.function("aera"), Err(Error::Name(message)) if message.contains("`area`")));
}

#[test]
fn a_model_holds_only_where_it_applies() {
    let program = Program::from_bytes("calls.ll", CALLS).unwrap();
    let is_readonly = |options| {
        let facts = program.solve(&options);
        facts
            .function("f")
            .unwrap()
            .live_calls()
            .map(|call| call.has(Attribute::ReadOnly))
            .collect::<Vec<_>>()
    };
    assert_eq!(is_readonly(Options::default()), [true, false]);
    assert_eq!(is_readonly(Options::default().without_models()), [false, false]);
}

#[test]
fn a_wrong_edit_changes_nothing() {
    type Plan = fn(&[Instruction<'_>], &[Instruction<'_>], &mut Edits);
    let plans: [(Plan, &str); 5] = [
        (|f, _, edits| edits.remove(f[4]), "ends its block"),
        (|f, _, edits| edits.replace_uses(f[0], f[2].result()), "another type"),
        (|f, g, edits| edits.replace_uses(f[0], g[0].operands()[0]), "another function's"),
        (|f, _, edits| edits.set_operand(f[0], 2, f[1].result()), "no such operand"),
        (|f, _, edits| edits.set_operand(f[0], 0, f[1].result()), "does not dominate"),
    ];
    let mut program = Program::from_bytes("calls.ll", CALLS).unwrap();
    let before = program.to_text();
    for (plan, complaint) in plans {
        let result = program.rewrite(&Options::default(), |facts, edits| {
            edits.remove(instructions(facts, "f")[3]);
            plan(&instructions(facts, "f"), &instructions(facts, "g"), edits);
        });
        assert!(matches!(&result, Err(Error::Edit(message)) if message.contains(complaint)), "{result:?}");
        assert_eq!(program.to_text(), before);
    }
}

#[test]
fn the_optimizer_removes_what_is_dead() {
    let optimized = Program::from_bytes("shapes.ll", SHAPES).unwrap().optimize(&Options::default()).unwrap();
    assert!(SHAPES.contains("fail:") && !optimized.to_text().contains("fail:"));
}

#[test]
fn what_is_written_loads_again() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("closed.bc");
    let mut program = Program::from_bytes("calls.ll", CALLS).unwrap();
    assert!(matches!(program.close_world(&["h"]), Err(Error::Name(_))));
    program.close_world(&["f"]).unwrap();
    program.write(&path).unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), program.to_bitcode().unwrap());
    assert!(Program::load([&path]).unwrap().to_text().contains("define internal i32 @g("));
    assert!(matches!(Program::load([path.join("absent")]), Err(Error::Io { .. })));
}

#[test]
fn an_analysis_may_be_inductive_or_flow_to_callees() {
    use attrium::{Analysis, Context, Direction, Function, Inductive, Proved};

    /// Every chain of calls from it ends.
    struct Shallow;
    impl Analysis<Inductive> for Shallow {
        type State = Proved;
        fn update(&self, function: Function<'_>, cx: &Context<'_, Proved>) -> Proved {
            cx.all(function.live_calls().map(|call| cx.call(call)))
        }
    }

    /// `entry` may lead to it.
    struct Reached;
    impl Analysis for Reached {
        type State = bool;
        const DIRECTION: Direction = Direction::TopDown;
        fn update(&self, function: Function<'_>, cx: &Context<'_, bool>) -> bool {
            let is_reached = function.symbol() == "entry" || cx.of(function);
            function.live_calls().for_each(|call| cx.pass(call, &is_reached));
            is_reached
        }
    }

    let source = "
        define void @leaf() {\n ret void\n}
        define void @other() {\n ret void\n}
        define void @spin() {\n call void @spin()\n ret void\n}
        define void @safe(i1 %c) {\n %f = select i1 %c, ptr @leaf, ptr @other\n call void %f()\n ret void\n}
        define void @entry(i1 %c) {\n %f = select i1 %c, ptr @leaf, ptr @spin\n call void %f()\n ret void\n}";
    let program = Program::from_bytes("a.ll", source).unwrap();
    let facts = program.solve(&Options::default());
    let (shallow, reached) = (facts.solve_inductive(&Shallow), facts.solve(&Reached));
    let those = |has: &dyn Fn(Function<'_>) -> bool| {
        facts.functions().filter(|&it| has(it)).map(|it| it.symbol()).collect::<Vec<_>>()
    };
    assert_eq!(those(&|it| shallow[it].0), ["leaf", "other", "safe"]);
    assert_eq!(those(&|it| reached[it]), ["leaf", "spin", "entry"]);
}
