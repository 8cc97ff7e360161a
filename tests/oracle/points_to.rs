//! Runs real programs, and checks each indirect call and each load against the points-to analysis.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::process::Command;

use attrium_frontend::text::{self, FunctionSpeller, Speller};
use attrium_ir::{EntityRef, GlobalId, InstId, Module, Op, Type, TypeId};
use attrium_program::models::{Library, Models};
use attrium_program::points_to::{CellId, CellSetId, PointsTo};

use crate::support::{SMALL_PROGRAMS, corpus, filter, repository, run, tempdir};

/// Writes the calls of `points_to.c`, which keeps a set of values for each set of cells or of targets.
struct Checks<'a> {
    module: &'a Module,
    result: &'a PointsTo,
    /// For each cell, the sets of the loads that have it.
    readers: Vec<BTreeSet<CellSetId>>,
    first_target_key: usize,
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

    /// The sets of cells come first, then those of targets, then the set of functions without unknown callers.
    fn key_of_set(&self, index: usize) -> usize {
        self.first_target_key + index
    }

    fn instruction(
        &mut self,
        speller: &FunctionSpeller<'_, '_>,
        function: GlobalId,
        inst: InstId,
        line: &str,
    ) {
        let (body, cells) = (self.module[function].body().unwrap(), self.result.cells(function, inst));
        let spell = |value| speller.operand(value);
        match (body[inst].op, cells, body.call(inst)) {
            (Op::Store(_), Some(cells), _) => {
                let value = body.operands(inst)[0];
                let readers = self.result.cell_set(cells).iter().flat_map(|cell| &self.readers[cell.index()]);
                for set in readers.copied().collect::<BTreeSet<_>>() {
                    self.call("allow", set.index(), self.module.type_of(body, value), &spell(value));
                }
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
        if let (Op::Load(_), Some(cells)) = (body[inst].op, cells) {
            self.call("load", cells.index(), body[inst].ty, &spell(inst.into()));
        }
    }

    /// The function that fills the sets with what is known before the run.
    fn start(&mut self, speller: &Speller<'_>) {
        let (module, result) = (self.module, self.result);
        let mut facts = Vec::new();
        for (cell, sets) in self.readers.iter().enumerate() {
            let constants = &result.initial(CellId::new(cell)).constants;
            facts.extend(sets.iter().flat_map(|set| constants.iter().map(|&value| (set.index(), value))));
        }
        for (function, body) in module.definitions() {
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
    let result = points_to(module, &Models::builtin());
    let mut readers = vec![BTreeSet::new(); result.cell_count()];
    for (id, body) in module.definitions() {
        let loads = body.insts().filter(|&inst| matches!(body[inst].op, Op::Load(_)));
        for set in loads.filter_map(|load| result.cells(id, load)) {
            result.cell_set(set).iter().for_each(|cell| _ = readers[cell.index()].insert(set));
        }
    }
    let first_target_key = readers.iter().flatten().max().map_or(0, |set| set.index() + 1);
    let speller = Speller::new(module);
    let mut checks = Checks { module, result: &result, readers, first_target_key, text: String::new() };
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

fn points_to(module: &attrium_ir::Module, models: &Models) -> attrium_program::points_to::PointsTo {
    let contracts = Default::default();
    attrium_pointers::solve(
        &attrium_program::Program::new(module, Library::bind(module, models), &contracts),
        false,
    )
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
