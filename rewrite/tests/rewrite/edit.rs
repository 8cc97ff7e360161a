//! The editor keeps phis, block addresses and debug info in step with what is changed.

use attrium::edit::{Adapter, BodyEditor, Editor, Instruction, NewSignature, Parameter};
use attrium_ir::{BlockId, Body, CastOp, GlobalId, InstId, Module, TypeId, Value};

use crate::{checked_text, parse};

fn named(body: &Body, name: &str) -> Value {
    body.names().find(|entry| entry.1 == name.as_bytes()).unwrap().0
}

fn inst(body: &Body, name: &str) -> InstId {
    named(body, name).as_inst().unwrap()
}

/// The module after an edit to the body of `@f`.
fn edited(source: &str, edit: impl FnOnce(&Body, &mut BodyEditor)) -> String {
    let mut module = parse(source);
    let id = module.find_global("f").unwrap();
    let mut body = BodyEditor::new(module[id].body().unwrap());
    edit(module[id].body().unwrap(), &mut body);
    Editor::new(&mut module).set_bodies(vec![(id, body)]);
    checked_text(&module)
}

const DIAMOND: &str = "
@table = constant ptr blockaddress(@f, %right)
define i32 @f(i1 %c, i32 %x) {
entry:
  br i1 %c, label %left, label %right
left:
  %a = add i32 %x, 1
  %b = add i32 %a, 2
  br label %end
right:
  br label %end
end:
  %p = phi i32 [ %b, %left ], [ 7, %right ]
  ret i32 %p
}";

const DEBUGGED: &str = r#"
define internal i32 @f(i32 %x, i32 %unused) !dbg !3 {
  %a = add i32 %x, 1, !dbg !7
    #dbg_value(i32 %a, !6, !DIExpression(), !7)
  %b = add i32 %x, 2, !dbg !7
    #dbg_value(i32 %unused, !6, !DIExpression(), !7)
  ret i32 %x, !dbg !7
}
define i32 @main() {
  %r = call i32 @f(i32 noundef 1, i32 noundef 2)
  ret i32 %r
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: FullDebug)
!2 = !DIFile(filename: "a.c", directory: "/")
!3 = distinct !DISubprogram(name: "f", file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !1, retainedNodes: !{!6})
!4 = !DISubroutineType(types: !{null})
!5 = distinct !DILexicalBlock(scope: !3, file: !2)
!6 = !DILocalVariable(name: "v", scope: !5, file: !2)
!7 = !DILocation(line: 3, scope: !5)
"#;

#[test]
fn phis_and_block_addresses_follow_a_split() {
    let output = edited(DIAMOND, |old, body| _ = body.split_block(inst(old, "b")));
    assert!(output.contains("phi i32 [ %b, %0 ], [ 7, %right ]"), "{output}");
    assert!(output.contains("blockaddress(@f, %right)"), "{output}");
}

#[test]
fn a_new_terminator_drops_blocks_and_their_values_but_no_label() {
    for (target, phi) in [("left", "[ %b, %left ]\n"), ("right", "i32 [ 7, %right ]\n")] {
        let output = edited(DIAMOND, |old, body| {
            body.replace(old.terminator(BlockId::ENTRY), Instruction::jump(named(old, target)));
        });
        assert!(output.contains(phi) && output.contains("blockaddress(@f, %right)"), "{output}");
        assert_eq!(output.contains("left:"), target == "left");
    }
}

#[test]
fn replacements_chain() {
    let output = edited(DIAMOND, |old, body| {
        body.replace_uses(inst(old, "b"), inst(old, "a"));
        body.replace_uses(inst(old, "a"), Value::arg(1));
        body.replace_uses(Value::arg(1), inst(old, "b"));
    });
    assert!(output.contains("[ %x, %left ]"), "{output}");
}

#[test]
fn debug_records_outlast_their_instructions() {
    let output =
        edited(DEBUGGED, |old, body| ["a", "b"].into_iter().for_each(|name| body.remove(inst(old, name))));
    assert!(
        output.contains("#dbg_value(i32 poison") && output.contains("#dbg_value(i32 %unused"),
        "{output}"
    );
}

#[test]
fn a_clone_has_scopes_of_its_own() {
    let mut module = parse(DEBUGGED);
    let (id, mut editor) = (module.find_global("f").unwrap(), Editor::new(&mut module));
    editor.clone_function(id, "copy");
    editor.clone_function(id, "copy");
    let output = checked_text(&module);
    assert!(output.contains("@f.copy(") && output.contains("@f.copy.1("), "{output}");
    for (kind, count) in [("Subprogram", 3), ("LexicalBlock", 3), ("LocalVariable", 3), ("CompileUnit", 1)] {
        assert_eq!(output.matches(&format!("!DI{kind}(")).count(), count, "{output}");
    }
}

struct Widen;

impl Adapter for Widen {
    fn pass(&self, _: &Module, parameter: Parameter, caller: &mut BodyEditor, call: InstId) -> Vec<Value> {
        let old = caller[call].arguments()[parameter.position];
        vec![caller.insert_before(call, Instruction::cast(CastOp::ZExt, old, TypeId::I64)).into()]
    }

    fn receive(&self, _: &Module, parameter: Parameter, body: &mut BodyEditor, new: &[Value]) {
        let narrow = body.prepend(BlockId::ENTRY, Instruction::cast(CastOp::Trunc, new[0], TypeId::I32));
        body.replace_uses(Value::arg(parameter.position as u32), narrow);
    }
}

#[test]
fn calls_follow_a_new_signature() {
    let mut module = parse(DEBUGGED);
    let mut signature = NewSignature::of(module.find_global("f").unwrap());
    signature.replace_parameter(0, vec![TypeId::I64]).remove_parameter(1).remove_result();
    Editor::new(&mut module).change_signatures(&[signature], &Widen);
    let output = checked_text(&module);
    for piece in
        ["void @f(i64 %0)", "call void @f(i64 %1)", "ret i32 poison", "DW_CC_nocall", "value(i32 poison"]
    {
        assert!(output.contains(piece), "{piece}\n{output}");
    }
}

#[test]
fn removing_a_global_renumbers_the_rest() {
    let mut module =
        parse(&format!("@first = global i8 0\n@user = global [2 x ptr] [ptr @first, ptr @f]{DIAMOND}"));
    let first: GlobalId = module.find_global("first").unwrap();
    Editor::new(&mut module).remove_globals(|id| id == first);
    let output = checked_text(&module);
    assert!(
        output.contains("[ptr poison, ptr @f]") && output.contains("blockaddress(@f, %right)"),
        "{output}"
    );
}
