//! Where `check --format sarif` puts its results.

use serde_json::Value;

use crate::support::Sandbox;

const PROGRAM: &str = r#"
declare ptr @malloc(i64)
define ptr @placed() !dbg !3 {
  %p = call ptr @malloc(i64 1), !dbg !4
  ret ptr %p
}
define ptr @merged() !dbg !5 {
  %p = call ptr @malloc(i64 1), !dbg !6
  ret ptr %p
}
define ptr @bare() {
  %p = call ptr @malloc(i64 1)
  ret ptr %p
}
!llvm.dbg.cu = !{!1}
!llvm.module.flags = !{!0}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "a.c", directory: "")
!3 = distinct !DISubprogram(name: "placed", file: !2, line: 1, type: !7, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DILocation(line: 2, column: 21, scope: !3)
!5 = distinct !DISubprogram(name: "merged", file: !2, line: 4, type: !7, spFlags: DISPFlagDefinition, unit: !1)
!6 = !DILocation(line: 0, scope: !5)
!7 = !DISubroutineType(types: !{})
"#;

#[test]
fn every_result_has_a_file_and_its_column_counts_characters() {
    let rules =
        "[[rule]]\nname = 'heap'\nfunction = ['placed', 'merged', 'bare', 'renamed']\nnever-calls = '@alloc'";
    let source = "void *placed(void) {\r\n/* é😀 */ return malloc(1);\r\n}";
    let sandbox = Sandbox::with(&[("a.ll", PROGRAM), ("a.c", source), ("ci/rules.toml", rules)]);
    let places = |options: &str| -> Vec<String> {
        let run = sandbox.attrium(&format!("check a.ll {options} --format sarif")).exits(1, &[]);
        let log: Value = serde_json::from_str(&run.stdout).unwrap();
        assert_eq!(log["runs"][0]["columnKind"], "utf16CodeUnits");
        assert_eq!(
            run.stdout.matches("physicalLocation").count(),
            run.stdout.matches("logicalLocations").count()
        );
        let place = |result: &Value| {
            let place = &result["locations"][0]["physicalLocation"];
            let (file, region) = (place["artifactLocation"]["uri"].as_str().unwrap(), &place["region"]);
            format!("{file}:{}:{}", region["startLine"], region["startColumn"].as_u64().unwrap_or(0))
        };
        log["runs"][0]["results"].as_array().unwrap().iter().map(place).collect()
    };
    assert_eq!(
        places("--rules ./ci/rules.toml"),
        ["ci/rules.toml:3:0", "a.c:2:18", "a.c:4:0", "ci/rules.toml:3:0"]
    );
    assert_eq!(places("--function renamed --never-calls @alloc"), ["a.ll:1:0"]);
}
