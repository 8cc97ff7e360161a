//! The library's questions about code, values and memory, and its forms of the commands.

use attrium::{Error, Facts, Instruction, Object, Options, Program, Value};

use crate::support::Sandbox;

/// The instruction that displays with this beginning.
fn inst<'f>(facts: &'f Facts<'_>, function: &str, start: &str) -> Instruction<'f> {
    let mut all = facts.function(function).unwrap().instructions();
    all.find(|inst| inst.to_string().trim_start().starts_with(start))
        .unwrap_or_else(|| panic!("no `{start}`"))
}

fn value<'f>(facts: &'f Facts<'_>, function: &str, name: &str) -> Value<'f> {
    inst(facts, function, &format!("{name} =")).result()
}

#[test]
fn a_range_is_narrowed_only_where_its_cause_dominates() {
    let source = "
        declare i32 @input()
        define internal i32 @pick(i32 %kind) {
          %slot = alloca i32
          %x = call noundef i32 @input()
          store i32 %x, ptr %slot
          %small = icmp ult i32 %x, 100
          br i1 %small, label %inner, label %end
        inner:
          %again = load i32, ptr %slot
          %even = shl i32 %again, 1
          %maybe = select i1 %small, i32 undef, i32 3
          br label %end
        end:
          %kinds = add i32 %kind, 1
          ret i32 %kinds
        }
        define void @main() {
          call i32 @pick(i32 9)
          call i32 @pick(i32 1)
          ret void
        }";
    let program = Program::from_bytes("f.ll", source).unwrap();
    let facts = program.solve(&Options::default());
    let range = |name, at| facts.range(value(&facts, "pick", name), inst(&facts, "pick", at)).unwrap();
    assert_eq!(range("%x", "%small").unsigned, 0..=u32::MAX.into());
    assert_eq!(range("%x", "%again").unsigned, 0..=99);
    assert_eq!(range("%again", "%even").unsigned, 0..=99);
    assert_eq!((range("%even", "br label").unsigned, range("%even", "br label").zeros & 1), (0..=198, 1));
    assert_eq!(range("%maybe", "br label").unsigned, 0..=u32::MAX.into());
    assert_eq!(range("%x", "ret").unsigned, 0..=u32::MAX.into());
    assert_eq!(range("%kinds", "ret").signed, 2..=10);
    assert_eq!(facts.range(value(&facts, "pick", "%slot"), inst(&facts, "pick", "ret")), None);

    let constants = |name| {
        facts
            .constants(value(&facts, "pick", name))
            .map(|all| format!("{:?}", all.iter().flat_map(|it| it.as_integer()).collect::<Vec<_>>()))
    };
    assert_eq!(
        [constants("%kinds"), constants("%x"), constants("%maybe")],
        [Some("[2, 10]".into()), None, None]
    );
}

#[test]
fn pointers_alias_unless_they_are_proved_apart() {
    let source = "
        @hidden = internal global i32 0
        @shown = global i32 0
        declare ptr @malloc(i64)
        declare void @unknown(ptr)
        define internal void @bump() {
          store i32 1, ptr @hidden
          ret void
        }
        define i32 @main(ptr %outside, i1 %c) {
          %pair = call ptr @malloc(i64 8)
          %second = getelementptr i8, ptr %pair, i64 4
          %lent = alloca i32
          %own = alloca [2 x i32]
          %part = getelementptr i8, ptr %own, i64 4
          store i32 1, ptr %part
          %either = select i1 %c, ptr %second, ptr @hidden
          %visible = getelementptr i8, ptr @shown, i64 0
          %given = getelementptr i8, ptr %outside, i64 0
          call void @unknown(ptr %lent)
          call void @bump()
          %n = load i32, ptr %either
          ret i32 %n
        }";
    let program = Program::from_bytes("f.ll", source).unwrap();
    let facts = program.solve(&Options::default());
    let (at, of) = (|start| inst(&facts, "main", start), |name| value(&facts, "main", name));
    let hidden = Object::Variable(facts.variables().next().unwrap());
    assert_eq!(facts.points_to(of("%either")), Some(vec![hidden, Object::Allocation(at("%pair"))]));
    assert_eq!(facts.points_to(of("%part")), Some(vec![Object::Allocation(at("%own"))]));
    assert_eq!(facts.points_to(of("%given")), None);
    for (first, second, may) in [
        ("%pair", "%either", true),
        ("%own", "%part", true),
        ("%given", "%lent", true),
        ("%given", "%visible", true),
        ("%given", "%either", false),
        ("%given", "%part", false),
        ("%lent", "%visible", false),
    ] {
        assert_eq!(
            [facts.may_alias(of(first), of(second)), facts.may_alias(of(second), of(first))],
            [may; 2],
            "{first} {second}"
        );
    }
    assert!(!facts.may_overlap((of("%pair"), 4), (of("%either"), 4)));
    assert!(facts.may_overlap((of("%pair"), 5), (of("%either"), 4)));

    let bump = at("call void @bump");
    assert!(facts.may_write(bump, of("%either")) && !facts.may_read(bump, of("%either")));
    assert!(!facts.may_write(bump, of("%pair")));
    assert!(facts.may_write(at("call void @unknown"), of("%visible")));
    assert!(facts.may_read(at("%n"), of("%pair")) && !facts.may_write(at("%n"), of("%pair")));
    assert!(facts.may_write(at("store"), of("%own")) && !facts.may_write(at("store"), of("%lent")));
}

#[test]
fn the_call_graph_is_walked_both_ways_through_pointers() {
    let program = Program::from_bytes("shapes.ll", include_str!("../../examples/shapes.ll")).unwrap();
    let facts = program.solve(&Options::default());
    let (area, square) = (facts.function("area").unwrap(), facts.function("square").unwrap());
    let callers: Vec<_> = square.callers().iter().map(|call| call.instruction().function()).collect();
    assert_eq!(callers, [area]);
    assert!(area.callees().unwrap().contains(&square));
    assert_eq!(facts.function_with_id(area.id()), Some(area));
    for inst in area.instructions() {
        assert!(inst.result().users().iter().all(|user| user.operands().contains(&inst.result())));
        assert!(inst.block().successors().all(|next| next.predecessors().any(|from| from == inst.block())));
    }
}

#[test]
fn cycles_of_calls_and_uses_inside_constants_are_found() {
    let source = "
        declare void @take({ ptr })
        define void @ping() {
          call void @pong()
          call void @take({ ptr } { ptr @pong })
          ret void
        }
        define void @pong() {
          call void @ping()
          ret void
        }
        define void @top() {
          call void @ping()
          ret void
        }";
    let program = Program::from_bytes("a.ll", source).unwrap();
    let facts = program.solve(&Options::default().skip(attrium::Deduction::Liveness));
    let function = |name| facts.function(name).unwrap();
    let recursive = |name| function(name).live_calls().map(|call| call.is_recursive()).collect::<Vec<_>>();
    assert_eq!([recursive("ping"), recursive("top")], [vec![true, false], vec![false]]);
    assert_eq!(function("pong").address().users().len(), 2);
}

#[test]
fn the_calls_give_what_the_commands_give() {
    let kernel = "
        target triple = \"spir64\"
        define spir_kernel void @k(ptr addrspace(1) %out) {
          %any = addrspacecast ptr addrspace(1) %out to ptr addrspace(4)
          store i32 7, ptr addrspace(4) %any
          ret void
        }";
    let rules = "version = 1\n[[rule]]\nfunction = 'k'\nrequire = 'memory(read)'";
    let sandbox = Sandbox::with(&[("k.ll", kernel), ("rules.toml", rules)]);
    let (program, options) = (Program::load([sandbox.path("k.ll")]).unwrap(), Options::default());

    sandbox.attrium("spirv k.ll -o k.spv").exits(0, &[]);
    let words = program.to_spirv(&Default::default(), &options).unwrap();
    assert_eq!(words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>(), sandbox.read("k.spv"));
    sandbox.attrium("codegen k.ll --target xe-hpc -o k.visaasm").exits(0, &[]);
    assert_eq!(program.codegen(&Default::default(), &options).unwrap(), sandbox.read("k.visaasm"));

    let checked = program.check(rules, &options).unwrap();
    assert!(!checked.all_hold());
    let printed = sandbox.attrium("check k.ll --rules rules.toml --format json").exits(1, &[]).stdout;
    assert_eq!(printed.trim_end(), checked.json());
    let explained = program.explain("k", &["nounwind", "@alloc"], &options).unwrap();
    assert!(explained.all_hold() && explained.as_slice().len() == 2);
    sandbox
        .attrium("explain k.ll --function k --fact nounwind --fact @alloc")
        .prints(&[&explained.to_string()]);

    assert!(matches!(program.check("version = 1", &options), Err(Error::Invalid(_))));
    assert!(matches!(
        program.check(&format!("{rules}\nmax-stack = 64"), &options),
        Err(Error::Unsupported(_))
    ));
    assert!(matches!(program.explain("k", &["nonsense"], &options), Err(Error::Name(_))));
}

#[test]
fn an_edit_that_breaks_a_rule_is_refused() {
    let program = Program::from_bytes("f.ll", "define i8 @f() {\n ret i8 1\n}").unwrap();
    let result = program.edit(|editor| {
        editor.edit_bodies(|_, _, body| {
            let mut edited = attrium::edit::BodyEditor::new(body);
            edited[body.insts().next()?].operands.clear();
            Some(edited)
        });
        Ok(())
    });
    assert!(matches!(result, Err(Error::Edit(message)) if message.contains("@f")));
}

#[test]
fn a_relation_is_proved_only_where_its_guard_holds() {
    let source = "
        define i64 @pair(i64 %at, i64 %length) {
          %half = lshr i64 %length, 1
          %fits = icmp ult i64 %at, %half
          %even = shl i64 %at, 1
          %odd = add i64 %even, 1
          br i1 %fits, label %inner, label %end
        inner:
          %beyond = add i64 %odd, 1
          br label %end
        end:
          ret i64 %odd
        }";
    let program = Program::from_bytes("f.ll", source).unwrap();
    let facts = program.solve(&Options::default());
    let length = inst(&facts, "pair", "%half").operands()[0];
    let is_below = |name, at| {
        facts.proves(
            value(&facts, "pair", name),
            attrium::ir::IntPredicate::Ult,
            length,
            inst(&facts, "pair", at),
        )
    };
    assert_eq!(
        [is_below("%odd", "br label"), is_below("%beyond", "br label"), is_below("%odd", "ret")],
        [true, false, false]
    );
}
