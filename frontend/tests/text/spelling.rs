//! Spelling single things, and finding where they were written.

use attrium_frontend::text::{self, Locator, Speller};
use attrium_frontend::upgrade::upgrade;
use attrium_ir::{GlobalId, InstId, Value};

const SOURCE: &str = "%0 = type { i8 }
@0 = global %0 { i8 -1 }
declare void @llvm.dbg.value(metadata, metadata, metadata)
declare i32 @llvm.ctpop.i64(i32)
define i32 @f(i32 %\"a b\", ptr byval(%0)) !dbg !0 {
  call void @llvm.dbg.value(metadata i32 0, metadata !1, metadata !DIExpression()), !dbg !2
  %5 = call i32 @llvm.ctpop.i64(i32 %\"a b\") nounwind, !dbg !2
  switch i32 %5, label %end [ i32 1, label %end ]
end:
  ret i32 %5
}
!llvm.module.flags = !{!{i32 2, !\"Debug Info Version\", i32 3}}
!0 = distinct !DISubprogram()
!1 = !DILocalVariable(scope: !0)
!2 = !DILocation(scope: !0)
";

#[test]
fn parts_are_spelled_as_the_printer_spells_them() {
    let module = text::parse("", SOURCE.as_bytes()).unwrap();
    let (speller, variable, f) =
        (Speller::new(&module), GlobalId::from_u32(0), module.find_global("f").unwrap());
    assert_eq!(speller.constant(variable), "@0");
    assert_eq!(speller.typed_constant(module[variable].operands().next().unwrap()), "%0 { i8 -1 }");
    assert_eq!(speller.ty(module[variable].value_type), "%0");
    assert_eq!(text::spell_type(&module.pools, module[f].value_type), "i32 (i32, ptr)");
    let memory = attrium_ir::Attribute::Int(attrium_ir::AttrKind::Memory, 1);
    assert_eq!(text::spell_attribute(&module.pools, &memory), "memory(argmem: read)");
    assert!(speller.function(variable).is_none());
    let inside = speller.function(f).unwrap();
    assert_eq!(inside.operand(Value::arg(0)), "%\"a b\"");
    assert_eq!(inside.typed_operand(Value::arg(1)), "ptr %0");
    assert_eq!(inside.instruction(InstId::from_u32(1)), "%2 = call i32 @llvm.ctpop.i64(i32 %\"a b\")");
    assert_eq!(inside.instruction(InstId::from_u32(2)), "switch i32 %2, label %end [ i32 1, label %end ]");
}

#[test]
fn parts_are_found_in_the_source_after_an_upgrade() {
    let mut module = text::parse("", SOURCE.as_bytes()).unwrap();
    upgrade(&mut module);
    let locator = Locator::new(SOURCE.as_bytes());
    let find = |name, inst: Option<u32>| {
        locator.offset(&module, module.find_global(name)?, inst.map(InstId::from_u32))
    };
    assert_eq!(locator.offset(&module, GlobalId::from_u32(0), None), SOURCE.find("@0"));
    assert_eq!(find("f", None), SOURCE.find("define"));
    assert_eq!(find("f", Some(0)), SOURCE.find("%5 ="));
    assert_eq!(find("f", Some(2)), SOURCE.find("ret"));
    assert_eq!(find("llvm.ctpop.i32", None), SOURCE.find("declare i32"));
}
