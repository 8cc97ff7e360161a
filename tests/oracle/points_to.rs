//! Runs real programs, and checks each indirect call and each load against the points-to analysis.

use std::fmt::Write;
use std::process::Command;

use attrium_attributes::models::{Library, Models};
use attrium_attributes::points_to::PointsTo;
use attrium_frontend::text::{self, FunctionSpeller, Speller};
use attrium_ir::{GlobalId, InstId, Module, Op, Type, TypeId};

use crate::support::{SMALL_PROGRAMS, corpus, filter, repository, run, tempdir};

/// Writes the calls of `points_to.c`, which keeps a set of values for each cell and each set of targets.
struct Checks<'a> {
    module: &'a Module,
    result: &'a PointsTo,
    text: String,
}

impl Checks<'_> {
    /// Calls `function` with a key and the bits of an operand, if those fit in 64.
    fn call(&mut self, function: &str, key: usize, ty: TypeId, operand: &str) {
        let (id, spelled) = (self.text.len(), text::spell_type(&self.module.pools, ty));
        let widen = match *self.module.pools.ty(ty) {
            Type::Ptr(_) => format!("ptrtoint ptr {operand} to i64"),
            Type::Int(..64) => format!("zext {spelled} {operand} to i64"),
            _ if matches!(ty, TypeId::I64 | TypeId::DOUBLE) => format!("bitcast {spelled} {operand} to i64"),
            _ => return,
        };
        writeln!(self.text, "  %bits{id} = {widen}\n  call void @pt_{function}(i64 {key}, i64 %bits{id})")
            .unwrap();
    }

    /// Cells come first, then the sets of targets, then the set of functions without unknown callers.
    fn key_of_set(&self, index: usize) -> usize {
        self.result.cell_count() + index
    }

    fn instruction(
        &mut self,
        speller: &FunctionSpeller<'_, '_>,
        function: GlobalId,
        inst: InstId,
        line: &str,
    ) {
        let (body, cell) = (self.module[function].body().unwrap(), self.result.cell(function, inst));
        let spell = |value| speller.operand(value);
        match (body[inst].op, cell, body.call(inst)) {
            (Op::Store(_), Some(cell), _) => {
                let value = body.operands(inst)[0];
                self.call("allow", cell.index(), self.module.type_of(body, value), &spell(value));
            }
            (_, _, Some(call)) if !call.callee.is_constant() => {
                let (check, set) = match self.result.targets(function, call.id) {
                    Some(set) => ("target", set.index()),
                    None => ("stranger", self.result.target_set_count()),
                };
                self.call(check, self.key_of_set(set), TypeId::PTR, &spell(call.callee));
            }
            _ => {}
        }
        writeln!(self.text, "{line}").unwrap();
        if let (Op::Load(_), Some(cell)) = (body[inst].op, cell) {
            self.call("load", cell.index(), body[inst].ty, &spell(inst.into()));
        }
    }

    /// The function that fills the sets with what is known before the run.
    fn start(&mut self, speller: &Speller<'_>) {
        let (module, result) = (self.module, self.result);
        let mut facts = Vec::new();
        for (function, body) in module.definitions() {
            for cell in body.insts().filter_map(|inst| result.cell(function, inst)) {
                facts.extend(result.initial(cell).constants.iter().map(|&value| (cell.index(), value)));
            }
            for set in body.calls().filter_map(|(_, call)| result.targets(function, call.id)) {
                facts.extend(
                    result.target_set(set).iter().map(|&id| (self.key_of_set(set.index()), id.into())),
                );
            }
            if !result.has_unknown_callers(function) {
                facts.push((self.key_of_set(result.target_set_count()), function.into()));
            }
        }
        facts.sort_unstable();
        facts.dedup();
        self.text += "define void @pt_start() {\n";
        for (key, value) in facts {
            self.call("allow", key, module.constant_type(value).unwrap(), &speller.constant(value));
        }
        self.text += "  ret void\n}\n";
        for name in ["allow", "target", "stranger", "load"] {
            writeln!(self.text, "declare void @pt_{name}(i64, i64)").unwrap();
        }
    }
}

fn instrument(module: &Module) -> String {
    let result = PointsTo::solve(module, &Library::bind(module, &Models::builtin()));
    let (speller, mut checks) =
        (Speller::new(module), Checks { module, result: &result, text: String::new() });
    let (mut definitions, mut current) = (module.definitions(), None);
    for line in text::to_string(module).lines() {
        if line.starts_with("define ") {
            // A `blockaddress` with a numbered label must come before its function.
            if current.is_none() {
                checks.start(&speller);
            }
            current = definitions.next().map(|(id, body)| (id, body.insts(), speller.function(id).unwrap()));
        }
        let starts_instruction = line.strip_prefix("  ").is_some_and(|rest| !rest.starts_with([' ', ']']));
        match &mut current {
            Some((id, insts, names)) if starts_instruction => {
                checks.instruction(names, *id, insts.next().unwrap(), line)
            }
            _ => writeln!(checks.text, "{line}").unwrap(),
        }
    }
    checks.text
}

#[test]
fn real_runs_stay_within_the_targets_and_the_cells() {
    for program in SMALL_PROGRAMS {
        let source = std::fs::read(corpus(&format!("{program}.ll"))).unwrap();
        let instrumented = instrument(&text::parse(program, &source).unwrap());
        let directory = tempdir().unwrap();
        let executable = directory.path().join(program);
        let mut compile = Command::new("clang++-22");
        compile.args(["-w", "-x", "ir", "-", "-x", "c"]).arg(repository("tests/oracle/points_to.c"));
        filter(compile.arg("-o").arg(&executable), instrumented.as_bytes());
        let output = run(Command::new(&executable).current_dir(directory.path()));
        let report = output.lines().last().unwrap();
        println!("{program}: {report}");
        let counts: Vec<u64> = report.split(' ').filter_map(|word| word.parse().ok()).collect();
        assert!(matches!(counts[..], [(1..), (1..), 0]), "{program}: {report}");
    }
}
